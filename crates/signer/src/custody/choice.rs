//! Chooses the backend: by the settings for a new key, and by its form for a stored one.

use std::sync::Arc;

use pith_signer_core::{origin::Origin, public_key::PublicKey};
use pith_signer_secrets::private_key::Seed;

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

/// A key of this registry's in a token or a key service, which the store does not name.
pub struct Stray {
    pub place: String,
    /// As the service's own tools know it.
    pub handle: String,
    pub name: String,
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

    pub fn generate(&self, name: &KeyName) -> Result<StoredKey> {
        match self.new_keys {
            Some(form) => self.remote(form)?.generate(name),
            None => self.sealed.generate(name),
        }
    }

    /// The key that an earlier [`Custody::generate`] made outside the store, if it did.
    pub fn find_generated(&self, name: &KeyName) -> Result<Option<StoredKey>> {
        match self.new_keys {
            Some(form) => self.remote(form)?.find(name),
            None => Ok(None),
        }
    }

    /// An imported key is always sealed: it has been outside a token, and cannot claim otherwise.
    pub fn import(&self, seed: &Seed) -> Result<StoredKey> {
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

    /// Destroys what lives outside the store. It can be repeated.
    pub fn destroy(&self, key: &StoredKey) -> Result<()> {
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
                name: key.name,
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
                    Err(error) if error.may_pass() => return Err(error),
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
