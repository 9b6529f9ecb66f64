//! A certificate with its chain and its private key.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use pem::Pem;
use pith_signer_core::time::Time;
use rustls::{
    crypto::aws_lc_rs::sign::any_supported_type,
    pki_types::{CertificateDer, PrivateKeyDer},
    sign::{CertifiedKey, SigningKey, SingleCertAndKey},
};
use x509_parser::{certificate::X509Certificate, parse_x509_certificate, time::ASN1Time};
use zeroize::Zeroizing;

use crate::{
    error::CertificateError,
    pem_file,
    unfit::{self, Role, Unfit},
};

/// It holds a private key, so it has no `Debug`.
pub struct Identity {
    path: PathBuf,
    /// The key's own certificate, and then each one's issuer.
    chain: Vec<CertificateDer<'static>>,
    key: PrivateKeyDer<'static>,
    signer: Arc<dyn SigningKey>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Validity {
    pub from: Time,
    pub until: Time,
}

impl Identity {
    /// The two may be one file, and the certificates may be in any order.
    pub fn read(certificate_path: &Path, key_path: &Path) -> Result<Self, CertificateError> {
        let certificates = pem_file::chain(certificate_path)?;
        let key = pem_file::private_key(key_path)?;
        let signer = any_supported_type(&key).map_err(|_| CertificateError::UnsupportedKey {
            path: key_path.into(),
        })?;
        let public = signer.public_key();
        let is_own = |der: &CertificateDer| public.as_deref() == Some(parse(der).public_key().raw);
        let (own, others): (Vec<_>, Vec<_>) = certificates.into_iter().partition(is_own);
        let leaf = own.into_iter().max_by_key(|der| Validity::of(der).until);
        let leaf = leaf.ok_or_else(|| CertificateError::NotAPair {
            certificate: certificate_path.into(),
            key: key_path.into(),
        })?;
        Ok(Self {
            path: certificate_path.into(),
            chain: in_order(leaf, others),
            key,
            signer,
        })
    }

    /// Why our own programs would refuse it from a peer in that role.
    pub fn unfit_as(&self, role: Role) -> Option<CertificateError> {
        let cause = unfit::find(&parse(&self.chain[0]), role)?;
        let path = self.path.clone();
        Some(CertificateError::Unfit { path, cause })
    }

    /// Other programs take some of what ours refuse, so only what hardly any takes is an error.
    pub fn check_usable_as(&self, role: Role) -> Result<(), CertificateError> {
        match self.unfit_as(role) {
            Some(
                error @ CertificateError::Unfit {
                    cause: Unfit::OldVersion,
                    ..
                },
            ) => Err(error),
            _ => Ok(()),
        }
    }

    /// Of the certificate and its issuer together. Clients may have their own way on from there, and
    /// have the root themselves.
    pub fn validity(&self) -> Validity {
        let own = Validity::of(&self.chain[0]);
        let issuer = self
            .chain
            .get(1)
            .filter(|issuer| has_issued(issuer, &self.chain[0]) && !has_issued(issuer, issuer));
        let issuer = issuer.map_or(own, Validity::of);
        Validity {
            from: own.from.max(issuer.from),
            until: own.until.min(issuer.until),
        }
    }

    pub fn resolver(&self) -> Arc<SingleCertAndKey> {
        let certified = CertifiedKey::new(self.chain.clone(), self.signer.clone());
        Arc::new(certified.into())
    }

    pub fn chain_pem(&self) -> String {
        pem_file::encode(&self.chain)
    }

    pub fn key_pem(&self) -> Zeroizing<String> {
        let label = match self.key {
            PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
            PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
            _ => "PRIVATE KEY",
        };
        pem::encode(&Pem::new(label, self.key.secret_der())).into()
    }
}

impl Validity {
    fn of(certificate: &CertificateDer) -> Self {
        let time = |time: ASN1Time| {
            let seconds = time.timestamp().try_into().unwrap_or(0);
            Time::from_seconds(seconds).unwrap_or(Time::MAX)
        };
        let certificate = parse(certificate);
        Self {
            from: time(certificate.validity().not_before),
            until: time(certificate.validity().not_after),
        }
    }
}

/// Those that are no part of the leaf's path go last.
fn in_order(
    leaf: CertificateDer<'static>,
    mut others: Vec<CertificateDer<'static>>,
) -> Vec<CertificateDer<'static>> {
    let mut chain = vec![leaf];
    loop {
        let last = &chain[chain.len() - 1];
        let issuers = (0..others.len()).filter(|&position| has_issued(&others[position], last));
        match issuers.max_by_key(|&position| Validity::of(&others[position]).until) {
            Some(position) => chain.push(others.remove(position)),
            None => return [chain, others].concat(),
        }
    }
}

fn has_issued(issuer: &CertificateDer, certificate: &CertificateDer) -> bool {
    parse(issuer).subject().as_raw() == parse(certificate).issuer().as_raw()
}

fn parse<'a>(der: &'a CertificateDer) -> X509Certificate<'a> {
    let parsed = parse_x509_certificate(der);
    parsed.expect("it was parsed when its file was read").1
}
