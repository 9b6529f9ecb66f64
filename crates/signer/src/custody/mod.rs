//! Where private keys live: sealed in the store, or in a PKCS#11 token. None leaves this module.

mod seal;
#[cfg(test)]
mod tests;
mod token;

use std::sync::Arc;

use pith_signer_core::public_key::{PublicKey, Signature};
use pith_signer_secrets::{
    private_key::{PrivateKey, Seed},
    random,
};
pub use seal::{Seal, SealSource};
pub use token::Token;

use crate::{
    refusal::{Reason, Refusal},
    store::StoredKey,
};

type Result<T, E = Refusal> = std::result::Result<T, E>;

/// The first byte of a wrapped key that is in a token. Its label follows.
const IN_TOKEN: u8 = 3;

pub struct Custody {
    /// Why there is none, for a store that may have no need of one.
    seal: Result<Seal>,
    token: Option<Arc<Token>>,
}

/// A key that can sign. Every signature that it returns is valid under its public key.
pub struct SigningKey(Holder);

enum Holder {
    Memory(PrivateKey),
    Token {
        token: Arc<Token>,
        label: Vec<u8>,
        public: PublicKey,
    },
}

impl Custody {
    pub fn new(seal: pith_signer_terminal::Result<Seal>, token: Option<Token>) -> Self {
        let seal = seal.map_err(|failure| {
            Reason::KeyUnavailable.because(format_args!(
                "the seal key is unavailable: {failure}; check the [seal] settings, or if it is lost run `signerd recovery prepare`"
            ))
        });
        Self {
            seal,
            token: token.map(Arc::new),
        }
    }

    fn seal(&self) -> Result<&Seal> {
        self.seal.as_ref().map_err(Refusal::clone)
    }

    fn token(&self) -> Result<&Arc<Token>> {
        let missing = || {
            Reason::KeyUnavailable
                .because("the key is in a PKCS#11 token; add the [pkcs11] settings")
        };
        self.token.as_ref().ok_or_else(missing)
    }

    /// Makes a key: in the token if there is one, and then it is durable there on return.
    pub fn generate(&self) -> Result<StoredKey> {
        let Some(token) = &self.token else {
            return self.import(&random::bytes());
        };
        let label = format!("pith-signer-{:.24}", *random::hex());
        Ok(StoredKey {
            public: token.generate(label.as_bytes())?,
            wrapped: [&[IN_TOKEN], label.as_bytes()].concat(),
        })
    }

    /// An imported key is always sealed: it has been outside a token, and cannot claim otherwise.
    pub fn import(&self, seed: &Seed) -> Result<StoredKey> {
        self.seal()?.wrap(seed)
    }

    pub fn open(&self, key: &StoredKey) -> Result<SigningKey> {
        Ok(SigningKey(match label(key) {
            Some(label) => Holder::Token {
                token: self.token()?.clone(),
                label: label.into(),
                public: key.public,
            },
            None => Holder::Memory(PrivateKey::from_seed(&*self.seal()?.unwrap(key)?)),
        }))
    }

    /// The same key under another seal. A key in a token is left as it is.
    pub fn reseal(&self, key: &StoredKey, new: &Seal) -> Result<StoredKey> {
        if is_sealed(key) {
            new.wrap(&self.seal()?.unwrap(key)?)
        } else {
            Ok(key.clone())
        }
    }

    /// Destroys what lives outside the store. It can be repeated.
    pub fn destroy(&self, key: &StoredKey) -> Result<()> {
        label(key).map_or(Ok(()), |label| self.token()?.destroy(label, key.public))
    }
}

fn label(key: &StoredKey) -> Option<&[u8]> {
    key.wrapped.strip_prefix(&[IN_TOKEN])
}

pub fn is_sealed(key: &StoredKey) -> bool {
    label(key).is_none()
}

impl SigningKey {
    pub fn sign(&self, message: &[u8]) -> Result<Signature> {
        match &self.0 {
            Holder::Memory(key) => Ok(key.sign(message)),
            Holder::Token {
                token,
                label,
                public,
            } => token.sign(label, *public, message),
        }
    }

    /// Whether it could sign now. It signs nothing.
    pub fn check(&self) -> Result<()> {
        match &self.0 {
            Holder::Memory(_) => Ok(()),
            Holder::Token {
                token,
                label,
                public,
            } => token.check(label, *public),
        }
    }

    /// Whether signing waits on a device.
    pub fn blocks(&self) -> bool {
        matches!(self.0, Holder::Token { .. })
    }
}
