//! An Ed25519 private key. It has no `Debug`, `Clone` or `Serialize`, and is wiped on drop.

use aws_lc_rs::signature::{Ed25519KeyPair, KeyPair};
use ed25519_dalek::pkcs8::{EncodePrivateKey, KeypairBytes, spki::der::pem::LineEnding};
use pith_signer_core::public_key::{PublicKey, Signature};
use zeroize::Zeroizing;

pub type Seed = Zeroizing<[u8; 32]>;

pub struct PrivateKey {
    pair: Ed25519KeyPair,
    public: PublicKey,
}

impl PrivateKey {
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        let pair = Ed25519KeyPair::from_seed_unchecked(seed).expect("any 32 bytes are a seed");
        let public =
            PublicKey::from_slice(pair.public_key().as_ref()).expect("a seed gives a usable key");
        Self { pair, public }
    }

    pub fn public(&self) -> PublicKey {
        self.public
    }

    pub fn sign(&self, message: &[u8]) -> Signature {
        Signature::from_slice(self.pair.sign(message).as_ref()).expect("a signature is 64 bytes")
    }
}

/// A seed as PKCS#8 v1 in PEM, the form that every tool reads.
pub fn pem(seed: &Seed) -> Zeroizing<String> {
    let pair = KeypairBytes {
        secret_key: **seed,
        public_key: None,
    };
    pair.to_pkcs8_pem(LineEnding::LF)
        .expect("a key of fixed size encodes")
}
