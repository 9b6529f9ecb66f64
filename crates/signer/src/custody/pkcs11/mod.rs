//! A PKCS#11 token as a key service. A key's handle is the label of both its halves.

mod sessions;

use std::time::Duration;

use cryptoki::{
    mechanism::{
        Mechanism,
        eddsa::{EddsaParams, EddsaSignatureScheme},
    },
    object::{Attribute, AttributeType, ObjectClass, ObjectHandle},
    session::Session,
};
use pith_signer_core::{
    public_key::{PublicKey, Signature},
    text::printable,
};
use pith_signer_files::FileError;
use sessions::{Connection, Sessions};

use super::{
    backend::form,
    error::Fault,
    remote::{Answer, Capacity, KeyService, Listed},
};
use crate::settings;

/// PKCS#11 has two ways to name the curve. NetHSM takes only the first, the DER of the object
/// identifier 1.3.101.112, and YubiHSM 2 only the second, a printable string.
const CURVE_NAMES: [&[u8]; 2] = [b"\x06\x03\x2b\x65\x70", b"\x13\x0cedwards25519"];

pub struct Token(Sessions);

impl Token {
    pub fn new(settings: &settings::Pkcs11) -> Result<Self, FileError> {
        Sessions::new(settings).map(Self)
    }
}

impl KeyService for Token {
    fn place(&self) -> String {
        format!("the token `{}`", printable(&self.0.token))
    }

    fn form(&self) -> u8 {
        form::IN_TOKEN
    }

    /// A token that signs one at a time makes each call wait for the others, so the deadline is long.
    fn capacity(&self) -> Capacity {
        Capacity {
            calls_at_once: 4,
            messages_in_a_call: 1,
            calls_a_second: None,
            message_bytes: usize::MAX,
            deadline: Duration::from_secs(8),
        }
    }

    fn create(&self, name: &str) -> Answer<String> {
        self.0.with(|Connection { session, .. }| {
            let [identifier, string] = CURVE_NAMES;
            let first = generate(session, name, identifier);
            first.or_else(|fault| generate(session, name, string).map_err(|_| fault))
        })?;
        Ok(name.into())
    }

    fn list(&self) -> Answer<Vec<Listed>> {
        self.0.with(|Connection { session, .. }| {
            let mut listed = Vec::new();
            for key in session.find_objects(&[Attribute::Class(ObjectClass::PRIVATE_KEY)])? {
                let attributes = session.get_attributes(key, &[AttributeType::Label])?;
                if let [Attribute::Label(label)] = &attributes[..] {
                    let name = String::from_utf8_lossy(label).into_owned();
                    let handle = name.clone();
                    listed.push(Listed { name, handle });
                }
            }
            Ok(listed)
        })
    }

    /// Tokens give the point bare, or as a DER octet string.
    fn public_key(&self, label: &str) -> Answer<PublicKey> {
        self.0.with(|Connection { session, .. }| {
            let key = find(session, label, ObjectClass::PUBLIC_KEY)?;
            let attributes = session.get_attributes(key, &[AttributeType::EcPoint])?;
            let [Attribute::EcPoint(point)] = &attributes[..] else {
                return Err(Fault::OtherKey);
            };
            let bare = point.strip_prefix(&[0x04, 32]);
            let bare = bare.filter(|bare| bare.len() == 32).unwrap_or(point);
            PublicKey::from_slice(bare).map_err(|_| Fault::OtherKey)
        })
    }

    fn sign(&self, label: &str, messages: &[&[u8]]) -> Answer<Vec<Signature>> {
        self.0.with(|connection| {
            let session = &connection.session;
            let known = connection.private_keys.get(label).copied();
            let key = known.map_or_else(|| find(session, label, ObjectClass::PRIVATE_KEY), Ok)?;
            connection.private_keys.insert(label.into(), key);
            let mechanism = Mechanism::Eddsa(EddsaParams::new(EddsaSignatureScheme::Pure));
            let sign = |message: &&[u8]| {
                let bytes = session.sign(&mechanism, key, message)?;
                Signature::from_slice(&bytes).map_err(|_| Fault::OtherKey)
            };
            messages.iter().map(sign).collect()
        })
    }

    fn destroy(&self, label: &str) -> Answer<()> {
        self.0
            .with(|connection| destroy(&connection.session, label))
    }
}

fn generate(session: &Session, label: &str, curve: &[u8]) -> Answer<()> {
    use Attribute::*;
    // An earlier try may have made the pair, or half of it, and lost the answer.
    destroy(session, label)?;
    let both = [Token(true), Label(label.into()), Id(label.into())];
    let public = [&both[..], &[Verify(true), EcParams(curve.into())]].concat();
    let secrecy = [
        Private(true),
        Sensitive(true),
        Extractable(false),
        Sign(true),
        Derive(false),
    ];
    let private = [&both[..], &secrecy].concat();
    session.generate_key_pair(&Mechanism::EccEdwardsKeyPairGen, &public, &private)?;
    Ok(())
}

fn find(session: &Session, label: &str, class: ObjectClass) -> Answer<ObjectHandle> {
    let wanted = [Attribute::Class(class), Attribute::Label(label.into())];
    match session.find_objects(&wanted)?[..] {
        [key] => Ok(key),
        [] => Err(Fault::NoKey),
        _ => Err(Fault::OtherKey),
    }
}

/// The private half goes first, as the public one is how a second try knows the key. In some tokens
/// both go together.
fn destroy(session: &Session, label: &str) -> Answer<()> {
    for class in [ObjectClass::PRIVATE_KEY, ObjectClass::PUBLIC_KEY] {
        let wanted = [Attribute::Class(class), Attribute::Label(label.into())];
        for object in session.find_objects(&wanted)? {
            session.destroy_object(object)?;
        }
    }
    Ok(())
}
