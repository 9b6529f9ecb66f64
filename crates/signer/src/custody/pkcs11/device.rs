//! The session with a PKCS#11 token, which is opened again when it breaks. Every call blocks.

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
use pith_signer_files::{self as files, FileError};

use crate::{
    custody::error::{CustodyError, Result, TokenFault},
    settings,
};

/// The DER of the object identifier 1.3.101.112.
const ED25519: [u8; 5] = [0x06, 0x03, 0x2b, 0x65, 0x70];

pub struct Device {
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

impl Device {
    pub fn new(settings: &settings::Pkcs11) -> Result<Self, FileError> {
        let pin = AuthPin::from(files::read_secret(&settings.pin_file)?.trim());
        Ok(Self {
            module: settings.module.clone(),
            name: settings.token.clone(),
            pin,
            link: Mutex::new(Link::Down),
        })
    }

    fn connect(&self) -> Result<Connection, TokenFault> {
        let module = Pkcs11::new(&self.module)?;
        match module.initialize(CInitializeArgs::new(CInitializeFlags::OS_LOCKING_OK)) {
            Ok(()) | Err(Error::Pkcs11(RvError::CryptokiAlreadyInitialized, _)) => {}
            Err(error) => return Err(error.into()),
        }
        let session = match self.log_in(&module) {
            Ok(session) => session,
            Err(fault) => {
                let _ = module.finalize();
                return Err(fault);
            }
        };
        Ok(Connection {
            module,
            session,
            private_keys: HashMap::new(),
        })
    }

    fn log_in(&self, module: &Pkcs11) -> Result<Session, TokenFault> {
        let is_ours = |slot: &_| {
            module
                .get_token_info(*slot)
                .is_ok_and(|info| info.label() == self.name)
        };
        let slot = module
            .get_slots_with_token()?
            .into_iter()
            .find(is_ours)
            .ok_or(TokenFault::Absent)?;
        // A supervisor that restarts us with a wrong PIN would otherwise lock the token.
        if module.get_token_info(slot)?.user_pin_final_try() {
            return Err(TokenFault::LastTry);
        }
        let session = module.open_rw_session(slot)?;
        use RvError::*;
        match session.login(UserType::User, Some(&self.pin)) {
            Ok(()) | Err(Error::Pkcs11(UserAlreadyLoggedIn, _)) => Ok(session),
            Err(Error::Pkcs11(
                PinIncorrect | PinInvalid | PinLenRange | PinExpired | PinLocked,
                _,
            )) => Err(TokenFault::PinRefused),
            Err(error) => Err(error.into()),
        }
    }

    /// A failure on a connection that had been up is tried once more on a new one.
    fn with<T>(&self, work: impl Fn(&mut Connection) -> Result<T, TokenFault>) -> Result<T> {
        let mut link = self.link.lock();
        let was_up = matches!(*link, Link::Up(_));
        let mut result = self.attempt(&mut link, &work);
        if result.is_err() && was_up {
            result = self.attempt(&mut link, &work);
        }
        result.map_err(|fault| CustodyError::Token {
            label: self.name.clone(),
            fault,
        })
    }

    /// Leaves the link up only if `work` succeeds.
    fn attempt<T>(
        &self,
        link: &mut Link,
        work: impl Fn(&mut Connection) -> Result<T, TokenFault>,
    ) -> Result<T, TokenFault> {
        let connected = match std::mem::replace(link, Link::Down) {
            Link::Up(connection) => Ok(connection),
            Link::Down => self.connect(),
            Link::PinRefused => Err(TokenFault::PinRefused),
        };
        if matches!(connected, Err(TokenFault::PinRefused)) {
            *link = Link::PinRefused;
        }
        let mut connection = connected?;
        let result = work(&mut connection);
        match result {
            Ok(_) => *link = Link::Up(connection),
            Err(_) => connection.close(),
        }
        result
    }

    pub fn generate(&self, label: &[u8]) -> Result<PublicKey> {
        use Attribute::*;
        self.with(|connection| {
            // A first attempt may have made the pair and lost the answer.
            connection.destroy(label)?;
            let both = [Token(true), Label(label.into()), Id(label.into())];
            let public = [&both[..], &[Verify(true), EcParams(ED25519.into())]].concat();
            let secrecy = [
                Private(true),
                Sensitive(true),
                Extractable(false),
                Sign(true),
                Derive(false),
            ];
            let private = [&both[..], &secrecy].concat();
            connection.session.generate_key_pair(
                &Mechanism::EccEdwardsKeyPairGen,
                &public,
                &private,
            )?;
            connection.public_key(label)
        })
    }

    /// Verifies what the token returns: a label can be moved to another key at any time.
    pub fn sign(&self, label: &[u8], public: PublicKey, message: &[u8]) -> Result<Signature> {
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
                .ok_or(TokenFault::OtherKey)
        })
    }

    pub fn check(&self, label: &[u8], public: PublicKey) -> Result<()> {
        self.with(|connection| {
            connection.find(label, ObjectClass::PRIVATE_KEY)?;
            if connection.public_key(label)? == public {
                Ok(())
            } else {
                Err(TokenFault::OtherKey)
            }
        })
    }

    /// Someone else's key under the label is left alone.
    pub fn destroy(&self, label: &[u8], public: PublicKey) -> Result<()> {
        self.with(|connection| match connection.public_key(label) {
            Ok(found) if found != public => Ok(()),
            Ok(_) | Err(TokenFault::NoKey) => connection.destroy(label),
            Err(fault) => Err(fault),
        })
    }
}

impl Connection {
    fn find(&self, label: &[u8], class: ObjectClass) -> Result<ObjectHandle, TokenFault> {
        let wanted = [Attribute::Class(class), Attribute::Label(label.into())];
        match self.session.find_objects(&wanted)?[..] {
            [key] => Ok(key),
            [] => Err(TokenFault::NoKey),
            _ => Err(TokenFault::OtherKey),
        }
    }

    /// Tokens give the point bare, or as a DER octet string.
    fn public_key(&self, label: &[u8]) -> Result<PublicKey, TokenFault> {
        let key = self.find(label, ObjectClass::PUBLIC_KEY)?;
        let attributes = self
            .session
            .get_attributes(key, &[AttributeType::EcPoint])?;
        let [Attribute::EcPoint(point)] = &attributes[..] else {
            return Err(TokenFault::OtherKey);
        };
        let bare = point
            .strip_prefix(&[0x04, 32])
            .filter(|bare| bare.len() == 32)
            .unwrap_or(point);
        PublicKey::from_slice(bare).map_err(|_| TokenFault::OtherKey)
    }

    fn destroy(&mut self, label: &[u8]) -> Result<(), TokenFault> {
        self.private_keys.remove(label);
        let wanted = [Attribute::Label(label.into())];
        for object in self.session.find_objects(&wanted)? {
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
