//! A pool of logged-in sessions with a PKCS#11 token. One that fails is replaced. The module is set up
//! afresh only when the token itself has gone, and no session is in use. Every call blocks.

use std::{collections::HashMap, path::PathBuf};

use cryptoki::{
    context::{CInitializeArgs, CInitializeFlags, Pkcs11},
    error::{Error, RvError},
    object::ObjectHandle,
    session::{Session, UserType},
    types::AuthPin,
};
use parking_lot::{Condvar, Mutex};
use pith_signer_files::{self as files, FileError};

use crate::{
    custody::{error::Fault, remote::Answer},
    settings,
};

pub struct Sessions {
    module_path: PathBuf,
    pub token: String,
    pin: AuthPin,
    /// Held while a session is opened, so that a wrong PIN is tried by one thread only.
    pool: Mutex<Pool>,
    one_is_back: Condvar,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Connection>,
    module: Option<Pkcs11>,
    in_use: usize,
    /// Another try could lock the token, so there is none until a restart.
    pin_was_refused: bool,
}

pub struct Connection {
    pub session: Session,
    /// By label.
    pub private_keys: HashMap<String, ObjectHandle>,
}

impl Sessions {
    pub fn new(settings: &settings::Pkcs11) -> Result<Self, FileError> {
        Ok(Self {
            module_path: settings.module.clone(),
            token: settings.token.clone(),
            pin: AuthPin::from(files::read_secret(&settings.pin_file)?.trim()),
            pool: Mutex::default(),
            one_is_back: Condvar::new(),
        })
    }

    /// What fails is tried once more on a new session, since an idle one may have been dropped.
    pub fn with<T>(&self, work: impl Fn(&mut Connection) -> Answer<T>) -> Answer<T> {
        let first = self.run(self.take(true)?, &work);
        first.or_else(|_| self.run(self.take(false)?, &work))
    }

    fn run<T>(
        &self,
        mut connection: Connection,
        work: impl Fn(&mut Connection) -> Answer<T>,
    ) -> Answer<T> {
        let answer = work(&mut connection);
        let mut pool = self.pool.lock();
        match answer {
            Ok(_) => pool.idle.push(connection),
            // Under the lock, as closing the last session logs out one that is being opened.
            Err(_) => drop(connection),
        }
        pool.in_use -= 1;
        self.one_is_back.notify_one();
        answer
    }

    fn take(&self, may_be_old: bool) -> Answer<Connection> {
        let mut pool = self.pool.lock();
        let mut idle = may_be_old.then(|| pool.idle.pop()).flatten();
        let connection = loop {
            let taken = idle.map_or_else(|| self.connect(&mut pool), Ok);
            if !taken.as_ref().is_err_and(is_out_of_sessions) || pool.is_empty() {
                break taken?;
            }
            if pool.idle.is_empty() {
                self.one_is_back.wait(&mut pool);
            }
            idle = pool.idle.pop();
        };
        pool.in_use += 1;
        Ok(connection)
    }

    fn connect(&self, pool: &mut Pool) -> Answer<Connection> {
        if pool.pin_was_refused {
            return Err(Fault::PinRefused);
        }
        let session = self.set_up(pool).and_then(|module| self.log_in(&module));
        match &session {
            Err(Fault::PinRefused) => pool.pin_was_refused = true,
            // Many modules reach their device again only after they are finalised.
            Err(fault) if pool.in_use == 0 && !is_out_of_sessions(fault) => pool.finalise(),
            _ => {}
        }
        Ok(Connection {
            session: session?,
            private_keys: HashMap::new(),
        })
    }

    fn set_up(&self, pool: &mut Pool) -> Answer<Pkcs11> {
        let module = match &pool.module {
            Some(module) => module.clone(),
            None => Pkcs11::new(&self.module_path)?,
        };
        match module.initialize(CInitializeArgs::new(CInitializeFlags::OS_LOCKING_OK)) {
            Ok(()) | Err(Error::Pkcs11(RvError::CryptokiAlreadyInitialized, _)) => {}
            Err(error) => return Err(error.into()),
        }
        pool.module = Some(module.clone());
        Ok(module)
    }

    fn log_in(&self, module: &Pkcs11) -> Answer<Session> {
        use RvError::*;
        let with_info = |slot| Some((slot, module.get_token_info(slot).ok()?));
        let mut tokens = module
            .get_slots_with_token()?
            .into_iter()
            .filter_map(with_info);
        let ours = tokens.find(|(_, info)| info.label() == self.token);
        let (slot, info) = ours.ok_or(Fault::Absent)?;
        // A supervisor that restarts us with a wrong PIN would otherwise lock the token.
        if info.user_pin_final_try() {
            return Err(Fault::LastTry);
        }
        let session = module.open_rw_session(slot)?;
        match session.login(UserType::User, Some(&self.pin)) {
            Ok(()) | Err(Error::Pkcs11(UserAlreadyLoggedIn, _)) => Ok(session),
            Err(Error::Pkcs11(
                PinIncorrect | PinInvalid | PinLenRange | PinExpired | PinLocked,
                _,
            )) => Err(Fault::PinRefused),
            Err(error) => Err(error.into()),
        }
    }
}

impl Pool {
    fn is_empty(&self) -> bool {
        self.in_use == 0 && self.idle.is_empty()
    }

    fn finalise(&mut self) {
        self.idle.clear();
        if let Some(module) = self.module.take() {
            let _ = module.finalize();
        }
    }
}

fn is_out_of_sessions(fault: &Fault) -> bool {
    let is_it = |error: &Error| matches!(error, Error::Pkcs11(RvError::SessionCount, _));
    matches!(fault, Fault::Module(error) if is_it(error))
}
