//! The Transit engine of Vault or OpenBao as a key service. A key's handle is its name there.

mod client;

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use client::{Client, DEADLINE, Reply};
use http::Method;
use pith_signer_core::{
    public_key::{PublicKey, Signature},
    text::is_plain_name,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;
use zeroize::Zeroizing;

use super::{
    backend::form,
    error::{Fault, SetupError},
    remote::{Answer, Capacity, KeyService, Listed, SealService},
};
use crate::settings;

/// The one that we made. Somebody may rotate the key in Vault, and that must change nothing.
const VERSION: &str = "1";
const SIGNATURE_PREFIX: &str = "vault:v1:";

pub struct Vault(Client);

#[derive(Deserialize)]
struct Envelope<T> {
    data: T,
}

#[derive(Deserialize)]
struct Names {
    keys: Vec<String>,
}

#[derive(Deserialize)]
struct Description {
    /// By version. Other types of key have other values.
    keys: HashMap<String, serde_json::Value>,
}

#[derive(Deserialize)]
struct Batch {
    batch_results: Vec<Signed>,
}

#[derive(Deserialize)]
struct Signed {
    #[serde(default)]
    signature: String,
}

#[derive(Deserialize)]
struct Encrypted {
    ciphertext: String,
}

#[derive(Deserialize)]
struct Decrypted {
    plaintext: Zeroizing<String>,
}

/// A name goes into a path, and one from a store that was tampered with must not lead elsewhere.
pub fn is_key_name(name: &str) -> bool {
    is_plain_name(name) && name.starts_with(|first: char| first != '.')
}

impl Vault {
    pub fn new(settings: &settings::Vault) -> Result<Self, SetupError> {
        Client::new(settings).map(Self)
    }

    fn on_key(&self, method: Method, path: &str, body: &str) -> Answer<Zeroizing<Vec<u8>>> {
        match self.0.call(method, path, body)? {
            Reply::Done(body) => Ok(body),
            Reply::NotFound => Err(Fault::NoKey),
            Reply::Rejected(words) if words.contains("key not found") => Err(Fault::NoKey),
            Reply::Rejected(words) => Err(Fault::Failed(words)),
        }
    }

    fn on_seal_key<T: DeserializeOwned>(&self, path: &str, body: &str) -> Answer<T> {
        match self.0.call(Method::POST, path, body)? {
            Reply::Done(body) => data(&body),
            Reply::NotFound => Err(Fault::SealKey("there is none of that name".into())),
            Reply::Rejected(words) => Err(Fault::SealKey(words)),
        }
    }
}

impl KeyService for Vault {
    fn place(&self) -> String {
        format!("Vault at {}", self.0.address())
    }

    fn form(&self) -> u8 {
        form::IN_VAULT
    }

    fn capacity(&self) -> Capacity {
        Capacity {
            calls_at_once: 8,
            messages_in_a_call: 256,
            calls_a_second: None,
            message_bytes: usize::MAX,
            deadline: DEADLINE,
        }
    }

    /// Transit's keys cannot be exported unless that is asked for.
    fn create(&self, name: &str) -> Answer<String> {
        let body = json!({ "type": "ed25519" }).to_string();
        self.on_key(Method::POST, &path("keys", name)?, &body)?;
        Ok(name.into())
    }

    fn list(&self) -> Answer<Vec<Listed>> {
        let names = match self.on_key(Method::GET, "keys?list=true", "") {
            Err(Fault::NoKey) => Vec::new(),
            body => data::<Names>(&body?)?.keys,
        };
        let listed = names.into_iter().map(|name| Listed {
            handle: name.clone(),
            name,
        });
        Ok(listed.collect())
    }

    fn public_key(&self, name: &str) -> Answer<PublicKey> {
        let body = self.on_key(Method::GET, &path("keys", name)?, "")?;
        let versions = data::<Description>(&body)?.keys;
        let ours = versions.get(VERSION);
        let text = ours.and_then(|version| version["public_key"].as_str());
        let public = text.and_then(|text| text.parse().ok());
        public.ok_or(Fault::OtherKey)
    }

    fn sign(&self, name: &str, messages: &[&[u8]]) -> Answer<Vec<Signature>> {
        let input = |message| format!(r#"{{"input":"{}"}}"#, BASE64_STANDARD.encode(message));
        let inputs = messages.iter().map(input).collect::<Vec<_>>().join(",");
        let body = format!(r#"{{"key_version":{VERSION},"batch_input":[{inputs}]}}"#);
        let reply = self.on_key(Method::POST, &path("sign", name)?, &body)?;
        let results = data::<Batch>(&reply)?.batch_results;
        results.iter().map(Signed::read).collect()
    }

    fn destroy(&self, name: &str) -> Answer<()> {
        let key = path("keys", name)?;
        let body = json!({ "deletion_allowed": true }).to_string();
        self.on_key(Method::POST, &format!("{key}/config"), &body)?;
        self.on_key(Method::DELETE, &key, "").map(drop)
    }
}

impl SealService for Vault {
    fn seal_form(&self) -> u8 {
        form::UNDER_VAULT
    }

    fn wrap(&self, name: &str, secret: &[u8]) -> Answer<Vec<u8>> {
        let plaintext = Zeroizing::new(BASE64_STANDARD.encode(secret));
        let body = Zeroizing::new(format!(r#"{{"plaintext":"{}"}}"#, *plaintext));
        let reply: Encrypted = self.on_seal_key(&path("encrypt", name)?, &body)?;
        Ok(reply.ciphertext.into())
    }

    fn unwrap(&self, name: &str, wrapped: &[u8]) -> Answer<Zeroizing<Vec<u8>>> {
        let body = json!({ "ciphertext": String::from_utf8_lossy(wrapped) }).to_string();
        let reply: Decrypted = self.on_seal_key(&path("decrypt", name)?, &body)?;
        let secret = BASE64_STANDARD.decode(&*reply.plaintext);
        secret.map(Zeroizing::new).map_err(|_| not_transit())
    }
}

impl Signed {
    fn read(&self) -> Answer<Signature> {
        let Some(text) = self.signature.strip_prefix(SIGNATURE_PREFIX) else {
            let cause = "it will not sign with version 1 of the key; check the key's min_encryption_version";
            return Err(Fault::Failed(cause.into()));
        };
        text.parse().map_err(|_| Fault::OtherKey)
    }
}

fn path(operation: &str, name: &str) -> Answer<String> {
    if !is_key_name(name) {
        return Err(Fault::NoKey);
    }
    Ok(format!("{operation}/{name}"))
}

/// The parser's error is dropped, as it could quote a secret.
fn data<T: DeserializeOwned>(body: &[u8]) -> Answer<T> {
    let envelope: Envelope<T> = serde_json::from_slice(body).map_err(|_| not_transit())?;
    Ok(envelope.data)
}

fn not_transit() -> Fault {
    Fault::Failed("its answer is not Transit's; check vault.address and vault.mount".into())
}
