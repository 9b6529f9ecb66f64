//! Chooses the backend: by the settings for a new key, and by its form for a stored one.

use std::sync::Arc;

use pith_signer_core::{origin::Origin, public_key::PublicKey};
use pith_signer_secrets::private_key::Seed;
use serde::{Deserialize, Serialize};

use super::{
    backend::{Backend, SigningKey, form},
    error::{CustodyError, Result, SetupError},
    name::KeyName,
    remote::Remote,
    seal::Seal,
    sealed::{Sealed, is_sealed},
    services::key_services,
};
use crate::{
    settings::{Place, Settings},
    store::StoredKey,
};

pub struct Custody {
    sealed: Sealed,
    remotes: Vec<Remote>,
    /// The form of new keys, unless they are sealed.
    new_keys: Option<u8>,
}

/// How a token or a key service knows a key that it has made.
#[derive(Clone, Serialize, Deserialize)]
pub struct Handle {
    form: u8,
    text: String,
}

/// A key of this registry's in a token or a key service, which the store does not name.
pub struct Stray {
    pub place: String,
    /// As the service's own tools know it.
    pub handle: String,
    pub name: KeyName,
}

impl Custody {
    /// A seal that cannot be read is no error yet, since the store may have no need of one.
    pub fn new(seal: Result<Seal, SetupError>, settings: &Settings) -> Result<Self, SetupError> {
        let services = key_services(settings)?;
        Ok(Self {
            sealed: Sealed::new(seal),
            remotes: services.into_iter().map(Remote::start).collect(),
            new_keys: match settings.custody() {
                Place::Sealed => None,
                Place::Pkcs11 => Some(form::IN_TOKEN),
                Place::Vault => Some(form::IN_VAULT),
                Place::AwsKms => Some(form::IN_AWS_KMS),
            },
        })
    }

    /// For keys that are all under this seal.
    pub fn under(seal: Result<Seal, SetupError>) -> Self {
        Self {
            sealed: Sealed::new(seal),
            remotes: Vec::new(),
            new_keys: None,
        }
    }

    fn remote(&self, form: u8) -> Result<&Remote> {
        let found = self.remotes.iter().find(|remote| remote.form() == form);
        let (place, table) = match form {
            form::IN_TOKEN => ("a PKCS#11 token", "pkcs11"),
            form::IN_VAULT => ("Vault", "vault"),
            form::IN_AWS_KMS => ("AWS KMS", "aws_kms"),
            _ => return Err(CustodyError::UnknownForm(form)),
        };
        found.ok_or(CustodyError::NoSettings { place, table })
    }

    fn holder(&self, key: &StoredKey) -> Result<&dyn Backend> {
        if is_sealed(key) {
            return Ok(&self.sealed);
        }
        let form = key.wrapped.first().ok_or(CustodyError::CutShort)?;
        Ok(self.remote(*form)?)
    }

    pub fn makes_keys_remotely(&self) -> bool {
        self.new_keys.is_some()
    }

    /// Where new keys are made, for a message.
    pub fn describe_new_keys(&self) -> Result<String> {
        Ok(match self.new_keys {
            Some(form) => format!("made in {}", self.remote(form)?.place()),
            None => "sealed in the store".into(),
        })
    }

    /// Makes a key where new ones go, which is not the store. It is durable there on return.
    /// With `was_tried`, one that has the name already is taken.
    pub fn create(&self, name: &KeyName, was_tried: bool) -> Result<Handle> {
        let form = self.new_keys.expect("keys are made remotely");
        let remote = self.remote(form)?;
        let found = if was_tried { remote.find(name)? } else { None };
        let text = found.map_or_else(|| remote.create(name), Ok)?;
        Ok(Handle { form, text })
    }

    /// The key as a store would hold it. `None` if new keys go somewhere else by now.
    pub fn created(&self, handle: &Handle) -> Result<Option<StoredKey>> {
        if self.new_keys != Some(handle.form) {
            return Ok(None);
        }
        self.remote(handle.form)?.stored(&handle.text).map(Some)
    }

    /// For an imported key too: it has been outside a token, and cannot claim otherwise.
    pub fn seal(&self, seed: &Seed) -> Result<StoredKey> {
        self.sealed.seal()?.wrap(seed)
    }

    pub fn open(&self, key: &StoredKey) -> Result<Arc<dyn SigningKey>> {
        self.holder(key)?.open(key)
    }

    /// Opens the one of a store's keys that has this public half.
    pub fn open_among(&self, keys: &[StoredKey], public: PublicKey) -> Result<Arc<dyn SigningKey>> {
        match keys.iter().find(|key| key.public == public) {
            Some(key) => self.open(key),
            None => Err(CustodyError::NotHeld(public.fingerprint())),
        }
    }

    /// The same key under another seal. A key that is not sealed is left as it is.
    pub fn reseal(&self, key: &StoredKey, new: &Seal) -> Result<StoredKey> {
        // A form that we do not know may be sealed too, and would be lost with the old seal.
        if let Err(error @ (CustodyError::UnknownForm(_) | CustodyError::CutShort)) =
            self.holder(key)
        {
            return Err(error);
        }
        if !is_sealed(key) {
            return Ok(key.clone());
        }
        new.wrap(&self.sealed.seal()?.unwrap(key)?)
    }

    /// Destroys what lives outside the store. It can be repeated, and returns whether the key was there.
    pub fn destroy(&self, key: &StoredKey) -> Result<bool> {
        self.holder(key)?.destroy(key)
    }

    /// In every place where keys are made or `stored` has one. A service that only holds the seal
    /// need not let us list anything.
    pub fn strays(&self, origin: &Origin, stored: &[StoredKey]) -> Result<Vec<Stray>> {
        let mut strays = Vec::new();
        for remote in self.remotes_in_use(stored) {
            let listed = remote.list_others(origin, stored)?;
            strays.extend(listed.into_iter().map(|key| Stray {
                place: remote.place(),
                handle: key.handle,
                name: KeyName::found(key.name),
            }));
        }
        Ok(strays)
    }

    /// Looks among the strays for a key that was made after the store's backup.
    pub fn find_stray(
        &self,
        origin: &Origin,
        stored: &[StoredKey],
        public: PublicKey,
    ) -> Result<Option<StoredKey>> {
        for remote in self.remotes_in_use(stored) {
            for listed in remote.list_others(origin, stored)? {
                match remote.stored(&listed.handle) {
                    Ok(key) if key.public == public => return Ok(Some(key)),
                    Err(error) if !error.is_about_the_key() => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(None)
    }

    fn remotes_in_use(&self, stored: &[StoredKey]) -> impl Iterator<Item = &Remote> {
        self.remotes.iter().filter(move |remote| {
            let form = remote.form();
            let is_there = |key: &StoredKey| key.wrapped.first() == Some(&form);
            self.new_keys == Some(form) || stored.iter().any(is_there)
        })
    }
}
