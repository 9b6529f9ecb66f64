//! A witness's private key with its name, in the text form of signed notes' signer keys.

use base64::prelude::{BASE64_STANDARD, Engine};
use pith_signer_core::log::{KeyType, NoteKey, NoteKeyError};
use zeroize::Zeroizing;

use crate::{private_key::PrivateKey, random};

const PREFIX: &str = "PRIVATE+KEY+";

pub struct WitnessKey {
    pub public: NoteKey,
    pub private: PrivateKey,
}

#[derive(Debug, thiserror::Error)]
#[error("it is not a witness's private key; give the file that `signerctl witness keygen` wrote")]
pub struct NotAWitnessKey;

impl WitnessKey {
    /// A new key's public half, and the text of its file.
    pub fn generate(name: &str) -> Result<(NoteKey, Zeroizing<String>), NoteKeyError> {
        let seed = random::bytes::<32>();
        let public = NoteKey::new(
            name,
            KeyType::Witness,
            PrivateKey::from_seed(&seed).public(),
        )?;
        let typed = Zeroizing::new([&[KeyType::Witness as u8][..], &seed[..]].concat());
        let encoded = Zeroizing::new(BASE64_STANDARD.encode(&*typed));
        let parts = [
            PREFIX,
            name,
            "+",
            &public.hash_in_hex(),
            "+",
            &encoded,
            "\n",
        ];
        Ok((public, parts.concat().into()))
    }

    pub fn parse(text: &str) -> Result<Self, NotAWitnessKey> {
        let rest = text.trim().strip_prefix(PREFIX).ok_or(NotAWitnessKey)?;
        let (name, rest) = rest.split_once('+').ok_or(NotAWitnessKey)?;
        let (hash, encoded) = rest.split_once('+').ok_or(NotAWitnessKey)?;
        let typed = Zeroizing::new(
            BASE64_STANDARD
                .decode(encoded)
                .map_err(|_| NotAWitnessKey)?,
        );
        let seed = typed.strip_prefix(&[KeyType::Witness as u8]);
        let seed = seed.and_then(|seed| seed.try_into().ok());
        let private = PrivateKey::from_seed(seed.ok_or(NotAWitnessKey)?);
        let public = NoteKey::new(name, KeyType::Witness, private.public()).ok();
        let public = public.filter(|public| public.hash_in_hex() == hash);
        Ok(Self {
            public: public.ok_or(NotAWitnessKey)?,
            private,
        })
    }
}
