//! AWS KMS as a key service. A key's handle is its ARN, under which no other key can ever be put, and
//! its name is its description.

use std::{error::Error, num::NonZeroU32, time::Duration};

use aws_config::{BehaviorVersion, Region, retry::RetryConfig, timeout::TimeoutConfig};
use aws_sdk_kms::{
    Client, Config,
    error::{ProvideErrorMetadata, SdkError},
    primitives::Blob,
    types::{KeyMetadata, KeySpec, KeyState, KeyUsageType, MessageType, SigningAlgorithmSpec, Tag},
};
use pith_signer_core::{
    public_key::{PublicKey, Signature},
    text::{printable, with_causes},
};
use pith_signer_secrets::key_import;
use tokio::runtime::{Builder, Runtime};
use zeroize::Zeroizing;

use super::{
    backend::form,
    error::{Fault, SetupError},
    remote::{Answer, Capacity, KeyService, Listed, SealService},
};
use crate::settings;

const DEADLINE: Duration = Duration::from_secs(4);
const MAX_MESSAGE_BYTES: usize = 4096;
/// The shortest that KMS allows. The key cannot be used meanwhile, but an administrator can bring it back.
const DAYS_TO_DELETION: i32 = 7;
/// The tag by which a policy knows our keys, and the encryption context of a seal key.
const MARK: &str = "pith-signer";

pub struct AwsKms {
    client: Client,
    region: String,
    rate: NonZeroU32,
    /// The SDK's own. `None` only while it is dropped.
    runtime: Option<Runtime>,
}

impl AwsKms {
    pub fn new(settings: &settings::AwsKms) -> Result<Self, SetupError> {
        let mut builder = Builder::new_multi_thread();
        let runtime = builder.worker_threads(1).enable_all().build();
        let runtime = runtime.map_err(|error| SetupError::Client(error.to_string()))?;
        let retries = RetryConfig::standard().with_initial_backoff(Duration::from_millis(100));
        let timeouts = TimeoutConfig::builder().operation_timeout(DEADLINE);
        let mut loader = aws_config::defaults(BehaviorVersion::latest())
            .retry_config(retries)
            .timeout_config(timeouts.build());
        if let Some(region) = &settings.region {
            loader = loader.region(Region::new(region.clone()));
        }
        let config = runtime.block_on(loader.load());
        Ok(Self {
            region: config.region().ok_or(SetupError::NoRegion)?.to_string(),
            client: Client::new(&config),
            rate: settings.rate,
            runtime: Some(runtime),
        })
    }

    fn call<T, E: Error + ProvideErrorMetadata + 'static>(
        &self,
        action: &str,
        request: impl Future<Output = Result<T, SdkError<E>>>,
    ) -> Answer<T> {
        let runtime = self.runtime.as_ref().expect("only a drop takes it");
        let answer = runtime.block_on(request);
        answer.map_err(|error| fault(action, &error))
    }

    fn describe(&self, arn: &str) -> Answer<KeyMetadata> {
        let request = self.client.describe_key().key_id(arn);
        let answer = self.call("DescribeKey", request.send())?;
        let is_there = |key: &KeyMetadata| key.key_state != Some(KeyState::PendingDeletion);
        answer.key_metadata.filter(is_there).ok_or(Fault::NoKey)
    }
}

impl KeyService for AwsKms {
    fn place(&self) -> String {
        format!("AWS KMS in {}", printable(&self.region))
    }

    fn form(&self) -> u8 {
        form::IN_AWS_KMS
    }

    fn capacity(&self) -> Capacity {
        Capacity {
            calls_at_once: 32,
            messages_in_a_call: 1,
            calls_a_second: Some(self.rate),
            message_bytes: MAX_MESSAGE_BYTES,
            deadline: DEADLINE,
        }
    }

    /// Each CreateKey that arrives makes a key, so the SDK must not repeat it.
    fn create(&self, name: &str) -> Answer<String> {
        let tag = Tag::builder().tag_key(MARK).tag_value("key").build();
        let only_once = Config::builder().retry_config(RetryConfig::disabled());
        let request = self
            .client
            .create_key()
            .key_spec(KeySpec::EccNistEdwards25519)
            .key_usage(KeyUsageType::SignVerify)
            .description(name)
            .tags(tag.expect("it has a key and a value"))
            .customize()
            .config_override(only_once);
        let key = self.call("CreateKey", request.send())?.key_metadata;
        key.and_then(|key| key.arn).ok_or_else(incomplete)
    }

    fn list(&self) -> Answer<Vec<Listed>> {
        let pages = self.client.list_keys().into_paginator();
        let keys = self.call("ListKeys", pages.items().send().try_collect())?;
        let mut listed = Vec::new();
        for handle in keys.into_iter().filter_map(|key| key.key_arn) {
            let name = match self.describe(&handle) {
                // The policy lets us see only our own.
                Err(Fault::Denied { .. } | Fault::NoKey) => continue,
                key => key?.description.unwrap_or_default(),
            };
            listed.push(Listed { name, handle });
        }
        Ok(listed)
    }

    fn public_key(&self, arn: &str) -> Answer<PublicKey> {
        if !self.describe(arn)?.enabled {
            return Err(Fault::Disabled);
        }
        let request = self.client.get_public_key().key_id(arn);
        let answer = self.call("GetPublicKey", request.send())?;
        let der = answer.public_key.ok_or_else(incomplete)?;
        key_import::public_key(der.as_ref()).map_err(|_| Fault::OtherKey)
    }

    /// A message of the type `DIGEST` would be signed as Ed25519ph, which is another algorithm.
    fn sign(&self, arn: &str, messages: &[&[u8]]) -> Answer<Vec<Signature>> {
        let sign = |message: &&[u8]| {
            let request = self
                .client
                .sign()
                .key_id(arn)
                .message(Blob::new(*message))
                .message_type(MessageType::Raw)
                .signing_algorithm(SigningAlgorithmSpec::Ed25519Sha512);
            let signature = self.call("Sign", request.send())?.signature;
            let signature = signature.ok_or_else(incomplete)?;
            Signature::from_slice(signature.as_ref()).map_err(|_| Fault::OtherKey)
        };
        messages.iter().map(sign).collect()
    }

    fn destroy(&self, arn: &str) -> Answer<()> {
        let request = self.client.schedule_key_deletion().key_id(arn);
        let request = request.pending_window_in_days(DAYS_TO_DELETION);
        self.call("ScheduleKeyDeletion", request.send()).map(drop)
    }
}

impl SealService for AwsKms {
    fn seal_form(&self) -> u8 {
        form::UNDER_AWS_KMS
    }

    fn wrap(&self, key: &str, secret: &[u8]) -> Answer<Vec<u8>> {
        let request = self.client.encrypt().key_id(key);
        let request = request.encryption_context(MARK, "seal");
        let answer = self.call("Encrypt", request.plaintext(Blob::new(secret)).send());
        let wrapped = answer.map_err(of_seal_key)?.ciphertext_blob;
        wrapped.map(Blob::into_inner).ok_or_else(incomplete)
    }

    fn unwrap(&self, key: &str, wrapped: &[u8]) -> Answer<Zeroizing<Vec<u8>>> {
        let request = self.client.decrypt().key_id(key);
        let request = request.encryption_context(MARK, "seal");
        let request = request.ciphertext_blob(Blob::new(wrapped));
        let answer = self.call("Decrypt", request.send());
        let secret = answer.map_err(of_seal_key)?.plaintext;
        Ok(secret.ok_or_else(incomplete)?.into_inner().into())
    }
}

impl Drop for AwsKms {
    /// A plain drop would block, which an async thread must not.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Of a refusal only the code is repeated, since the message for a bad signature quotes the request,
/// with its session token.
fn fault<E: Error + ProvideErrorMetadata + 'static>(action: &str, error: &SdkError<E>) -> Fault {
    let code = match error {
        SdkError::TimeoutError(_) => return Fault::NoAnswer(DEADLINE),
        SdkError::ServiceError(_) | SdkError::ResponseError(_) => {
            error.code().unwrap_or("an error")
        }
        _ => {
            let cause = with_causes(error);
            return Fault::Unreachable(format!("{cause}; check the credentials and the network"));
        }
    };
    let denied = |remedy| Fault::Denied {
        request: format!("kms:{action} with {}", printable(code)),
        remedy,
    };
    match code {
        "NotFoundException" => Fault::NoKey,
        "IncorrectKeyException" | "InvalidCiphertextException" | "InvalidKeyUsageException" => {
            Fault::OtherKey
        }
        "ThrottlingException" | "LimitExceededException" => Fault::Throttled("aws_kms.rate"),
        "AccessDeniedException" => denied("the role's policy, and the key's"),
        "DisabledException" => Fault::Disabled,
        "KMSInvalidStateException" => denied("that the key's deletion is not scheduled"),
        "ExpiredTokenException"
        | "IncompleteSignature"
        | "InvalidSignatureException"
        | "UnrecognizedClientException" => denied("the credentials, and this machine's clock"),
        _ => Fault::Failed(format!("kms:{action} gave {}", printable(code))),
    }
}

fn of_seal_key(fault: Fault) -> Fault {
    match fault {
        Fault::NoKey => Fault::SealKey("there is none of that name".into()),
        Fault::OtherKey => Fault::SealKey("it is another key, or not one that encrypts".into()),
        other => other,
    }
}

fn incomplete() -> Fault {
    Fault::Failed("its answer is incomplete".into())
}
