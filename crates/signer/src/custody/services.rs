//! Makes the client of each token and key service from the settings. None connects until it is used.

use std::sync::Arc;

use super::{
    error::SetupError,
    pkcs11::Token,
    remote::{KeyService, SealService},
    vault::Vault,
};
use crate::settings::{self, Settings};

/// Every one that the settings name.
pub fn key_services(settings: &Settings) -> Result<Vec<Arc<dyn KeyService>>, SetupError> {
    let mut services: Vec<Arc<dyn KeyService>> = Vec::new();
    if let Some(pkcs11) = &settings.pkcs11 {
        services.push(Arc::new(Token::new(pkcs11)?));
    }
    if let Some(vault) = &settings.vault {
        services.push(Arc::new(Vault::new(vault)?));
    }
    if let Some(kms) = &settings.aws_kms {
        services.push(aws_kms(kms)?);
    }
    Ok(services)
}

pub fn vault_for_seal(settings: &Settings) -> Result<Arc<dyn SealService>, SetupError> {
    let vault = settings.vault.as_ref().ok_or(SetupError::NoVault)?;
    Ok(Arc::new(Vault::new(vault)?))
}

pub fn aws_kms_for_seal(settings: &Settings) -> Result<Arc<dyn SealService>, SetupError> {
    aws_kms(&settings.aws_kms.clone().unwrap_or_default())
}

#[cfg(feature = "aws-kms")]
fn aws_kms(settings: &settings::AwsKms) -> Result<Arc<dyn SealService>, SetupError> {
    Ok(Arc::new(super::aws_kms::AwsKms::new(settings)?))
}

#[cfg(not(feature = "aws-kms"))]
fn aws_kms(_: &settings::AwsKms) -> Result<Arc<dyn SealService>, SetupError> {
    Err(SetupError::NoAwsKms)
}
