//! Keys in a PKCS#11 token, which are made there and never leave it.

use std::{collections::HashMap, path::PathBuf};

use cryptoki::{
    context::{CInitializeArgs, CInitializeFlags, Pkcs11},
    error::{Error, RvError},
    mechanism::{
        Mechanism,
        eddsa::{EddsaParams, EddsaSignatureScheme},
    },
    object::{Attribute, AttributeType, ObjectClass, ObjectHandle},
    session::{Session, UserType},
    types::AuthPin,
};
use parking_lot::Mutex;
use pith_signer_core::public_key::{PublicKey, Signature};
use pith_signer_files as files;

use super::Result;
use crate::{refusal::Reason, settings};

/// The DER of the object identifier 1.3.101.112.
const ED25519: [u8; 5] = [0x06, 0x03, 0x2b, 0x65, 0x70];

pub struct Token {
    module: PathBuf,
    name: String,
    pin: AuthPin,
    link: Mutex<Link>,
}

enum Link {
    Down,
    Up(Connection),
    /// Another try could lock the token, so there is none until a restart.
    PinRefused,
}

struct Connection {
    module: Pkcs11,
    session: Session,
    private_keys: HashMap<Vec<u8>, ObjectHandle>,
}

enum Fault {
    Module(Error),
    NoToken,
    PinRefused,
    LastTry,
    NoKey,
    OtherKey,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Module(error)
    }
}

impl Token {
    /// Connects when it is first used.
    pub fn new(settings: &settings::Pkcs11) -> pith_signer_terminal::Result<Self> {
        let pin = AuthPin::from(files::read_secret(&settings.pin_file)?.trim());
        Ok(Self {
            module: settings.module.clone(),
            name: settings.token.clone(),
            pin,
            link: Mutex::new(Link::Down),
        })
    }

    fn connect(&self) -> Result<Connection, Fault> {
        let module = Pkcs11::new(&self.module)?;
        match module.initialize(CInitializeArgs::new(CInitializeFlags::OS_LOCKING_OK)) {
            Ok(()) | Err(Error::Pkcs11(RvError::CryptokiAlreadyInitialized, _)) => {}
            Err(error) => return Err(error.into()),
        }
        let session = self
            .log_in(&module)
            .inspect_err(|_| drop(module.clone().finalize()))?;
        Ok(Connection {
            module,
            session,
            private_keys: HashMap::new(),
        })
    }

    fn log_in(&self, module: &Pkcs11) -> Result<Session, Fault> {
        let is_ours = |slot: &_| {
            module
                .get_token_info(*slot)
                .is_ok_and(|info| info.label() == self.name)
        };
        let slot = module
            .get_slots_with_token()?
            .into_iter()
            .find(is_ours)
            .ok_or(Fault::NoToken)?;
        // A supervisor that restarts us with a wrong PIN would otherwise lock the token.
        if module.get_token_info(slot)?.user_pin_final_try() {
            return Err(Fault::LastTry);
        }
        let session = module.open_rw_session(slot)?;
        use RvError::*;
        match session.login(UserType::User, Some(&self.pin)) {
            Ok(()) | Err(Error::Pkcs11(UserAlreadyLoggedIn, _)) => Ok(session),
            Err(Error::Pkcs11(
                PinIncorrect | PinInvalid | PinLenRange | PinExpired | PinLocked,
                _,
            )) => Err(Fault::PinRefused),
            Err(error) => Err(error.into()),
        }
    }

    /// A failure on a connection that had been up is tried once more on a new one.
    fn with<T>(&self, work: impl Fn(&mut Connection) -> Result<T, Fault>) -> Result<T> {
        let mut link = self.link.lock();
        let was_up = matches!(*link, Link::Up(_));
        let mut attempt = || {
            let mut connection = match std::mem::replace(&mut *link, Link::Down) {
                Link::Up(connection) => Ok(connection),
                Link::Down => self.connect(),
                Link::PinRefused => Err(Fault::PinRefused),
            }
            .inspect_err(|fault| {
                *link = if matches!(fault, Fault::PinRefused) {
                    Link::PinRefused
                } else {
                    Link::Down
                }
            })?;
            let result = work(&mut connection);
            if result.is_ok() {
                *link = Link::Up(connection)
            } else {
                connection.close()
            }
            result
        };
        attempt().or_else(|fault| if was_up { attempt() } else { Err(fault) }).map_err(|fault| {
            let what = match fault {
                Fault::Module(error) => format!("failed: {error}; check pkcs11.module and the device"),
                Fault::NoToken => "is not present; connect it, or check pkcs11.token".into(),
                Fault::PinRefused => {
                    "refused the PIN, which is not tried again; correct pkcs11.pin_file and restart".into()
                }
                Fault::LastTry => "locks after one more wrong PIN; check pkcs11.pin_file, and log in once with the token's own tool".into(),
                Fault::NoKey => "does not hold the key; check that it is the right token".into(),
                Fault::OtherKey => {
                    "holds a different key under the key's label; restore the right key".into()
                }
            };
            Reason::KeyUnavailable.because(format_args!("the token `{}` {what}", self.name))
        })
    }

    pub(super) fn generate(&self, label: &[u8]) -> Result<PublicKey> {
        use Attribute::*;
        self.with(|connection| {
            // A first attempt may have made the pair and lost the answer.
            connection.destroy(label)?;
            let both = [Token(true), Label(label.into()), Id(label.into())];
            let public = [&both[..], &[Verify(true), EcParams(ED25519.into())]].concat();
            let private = [
                &both[..],
                &[
                    Private(true),
                    Sensitive(true),
                    Extractable(false),
                    Sign(true),
                    Derive(false),
                ],
            ]
            .concat();
            connection.session.generate_key_pair(
                &Mechanism::EccEdwardsKeyPairGen,
                &public,
                &private,
            )?;
            connection.public_key(label)
        })
    }

    /// Verifies what the token returns: a label can be moved to another key at any time.
    pub(super) fn sign(
        &self,
        label: &[u8],
        public: PublicKey,
        message: &[u8],
    ) -> Result<Signature> {
        self.with(|connection| {
            let key = match connection.private_keys.get(label) {
                Some(&key) => key,
                None => connection.find(label, ObjectClass::PRIVATE_KEY)?,
            };
            connection.private_keys.insert(label.into(), key);
            let bytes = connection.session.sign(
                &Mechanism::Eddsa(EddsaParams::new(EddsaSignatureScheme::Pure)),
                key,
                message,
            )?;
            Signature::from_slice(&bytes)
                .ok()
                .filter(|signature| public.verifies(message, signature))
                .ok_or(Fault::OtherKey)
        })
    }

    pub(super) fn check(&self, label: &[u8], public: PublicKey) -> Result<()> {
        self.with(|connection| {
            connection.find(label, ObjectClass::PRIVATE_KEY)?;
            if connection.public_key(label)? == public {
                Ok(())
            } else {
                Err(Fault::OtherKey)
            }
        })
    }

    /// Someone else's key under the label is left alone.
    pub(super) fn destroy(&self, label: &[u8], public: PublicKey) -> Result<()> {
        self.with(|connection| match connection.public_key(label) {
            Ok(found) if found != public => Ok(()),
            Ok(_) | Err(Fault::NoKey) => connection.destroy(label),
            Err(fault) => Err(fault),
        })
    }
}

impl Connection {
    fn find(&self, label: &[u8], class: ObjectClass) -> Result<ObjectHandle, Fault> {
        match self
            .session
            .find_objects(&[Attribute::Class(class), Attribute::Label(label.into())])?[..]
        {
            [key] => Ok(key),
            [] => Err(Fault::NoKey),
            _ => Err(Fault::OtherKey),
        }
    }

    /// Tokens give the point bare, or as a DER octet string.
    fn public_key(&self, label: &[u8]) -> Result<PublicKey, Fault> {
        let attributes = self.session.get_attributes(
            self.find(label, ObjectClass::PUBLIC_KEY)?,
            &[AttributeType::EcPoint],
        )?;
        let [Attribute::EcPoint(point)] = &attributes[..] else {
            return Err(Fault::OtherKey);
        };
        let bare = point
            .strip_prefix(&[0x04, 32])
            .filter(|bare| bare.len() == 32)
            .unwrap_or(point);
        PublicKey::from_slice(bare).map_err(|_| Fault::OtherKey)
    }

    fn destroy(&mut self, label: &[u8]) -> Result<(), Fault> {
        self.private_keys.remove(label);
        for object in self
            .session
            .find_objects(&[Attribute::Label(label.into())])?
        {
            self.session.destroy_object(object)?;
        }
        Ok(())
    }

    /// Many modules reach their device again only after they are finalised.
    fn close(self) {
        drop(self.session);
        let _ = self.module.finalize();
    }
}
