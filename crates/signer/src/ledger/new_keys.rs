//! Makes each new key before the commit that is to name it.
//!
//! A key in a token or a key service outlasts a commit that fails, and a recovery that is abandoned. So
//! it is noted in the data folder as a spare, and whatever next needs a key takes it.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, SystemTime},
};

use parking_lot::Mutex;
use pith_signer_core::{
    history::{Action, History},
    origin::Origin,
    public_key::PublicKey,
    time::Time,
};
use pith_signer_files::{self as files, Readers};
use pith_signer_secrets::random;
use serde::{Deserialize, Serialize};

use super::error::{LedgerError, Result};
use crate::{
    custody::{Custody, Handle, KeyName},
    store::StoredKey,
};

/// Whoever had stolen the service's credentials could have signed with an older spare.
const MAX_AGE_AFTER_A_LEAK: Duration = Duration::from_secs(15 * 60);
/// KMS may at first deny that it has a key which it has just made. Until then no other is made.
const TIME_TO_APPEAR: Duration = Duration::from_secs(5 * 60);

pub struct NewKeys {
    custody: Arc<Custody>,
    /// Locked while the spares are read, made and written.
    file: Mutex<PathBuf>,
}

/// What the keys are for.
#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    Genesis(&'a Origin),
    Planned(&'a History),
    Leak(&'a History),
}

#[derive(Serialize, Deserialize)]
struct Spare {
    name: KeyName,
    made_at: Time,
    /// `None` if the service's answer was lost, so that it may or may not have the key.
    handle: Option<Handle>,
    /// `None` until the service has shown it.
    public: Option<PublicKey>,
}

impl NewKeys {
    pub fn new(custody: Arc<Custody>, file: PathBuf) -> Self {
        let file = file.into();
        Self { custody, file }
    }

    pub fn custody(&self) -> &Arc<Custody> {
        &self.custody
    }

    pub fn one(&self, occasion: Occasion) -> Result<StoredKey> {
        Ok(self.several(1, occasion)?.remove(0))
    }

    /// It may block for long. Until a history names them, the same keys are given again.
    pub fn several(&self, count: usize, occasion: Occasion) -> Result<Vec<StoredKey>> {
        if !self.custody.makes_keys_remotely() {
            let generate = |_| Ok(self.custody.seal(&random::bytes())?);
            return (0..count).map(generate).collect();
        }
        let file = self.file.lock();
        let now = Time::of(SystemTime::now());
        let mut spares = read(&file);
        let mut keys = Vec::new();
        let mut position = 0;
        while keys.len() < count {
            let is_new = position == spares.len();
            if is_new {
                spares.push(Spare {
                    name: KeyName::random(occasion.origin()),
                    made_at: now,
                    handle: None,
                    public: None,
                });
                write(&file, &spares)?;
            }
            let spare = &mut spares[position];
            if is_new || occasion.may_take(spare, now) {
                if spare.handle.is_none() {
                    spare.handle = Some(self.custody.create(&spare.name, !is_new)?);
                    write(&file, &spares)?;
                }
                keys.extend(self.fetch(&mut spares[position], now)?);
                write(&file, &spares)?;
            }
            position += 1;
        }
        Ok(keys)
    }

    /// `None` if the key that was made is gone, is disabled, or is in another service.
    fn fetch(&self, spare: &mut Spare, now: Time) -> Result<Option<StoredKey>> {
        let handle = spare.handle.as_ref().expect("it has been made");
        let may_yet_appear = spare.public.is_none() && now.since(spare.made_at) < TIME_TO_APPEAR;
        let found = match self.custody.created(handle) {
            Err(error) if error.is_about_the_key() && !may_yet_appear => None,
            found => found?,
        };
        Ok(found.filter(|key| *spare.public.get_or_insert(key.public) == key.public))
    }

    /// So that no store which has rolled back is ever given them again. It does not wait for keys that
    /// are being made, and then returns `false`.
    pub fn forget_used(&self, history: &History) -> Result<bool> {
        let Some(file) = self.file.try_lock() else {
            return Ok(false);
        };
        let mut spares = read(&file);
        let count = spares.len();
        spares.retain(|spare| spare.is_free_in(history));
        if spares.len() < count {
            write(&file, &spares)?;
        }
        Ok(true)
    }

    /// Whether a later change would take this key.
    pub fn is_spare(&self, name: &KeyName, history: &History) -> bool {
        let is_it = |spare: &Spare| spare.name == *name && spare.is_free_in(history);
        read(&self.file.lock()).iter().any(is_it)
    }
}

impl Occasion<'_> {
    fn origin(&self) -> &Origin {
        match self {
            Self::Genesis(origin) => origin,
            Self::Planned(history) | Self::Leak(history) => history.origin(),
        }
    }

    fn may_take(self, spare: &Spare, now: Time) -> bool {
        let is_suitable = match self {
            Self::Genesis(_) => true,
            Self::Planned(history) => spare.is_free_in(history),
            Self::Leak(history) => {
                spare.is_free_in(history) && now.since(spare.made_at) <= MAX_AGE_AFTER_A_LEAK
            }
        };
        is_suitable && spare.name.is_of(self.origin())
    }
}

impl Spare {
    /// The history does not name it, and tells of no leak since it was made.
    fn is_free_in(&self, history: &History) -> bool {
        let is_named = self.public.is_some_and(|public| {
            let signs = history.keys().by_fingerprint(public.fingerprint());
            signs.is_some() || history.log_keys().contains(&public)
        });
        let mut statements = history.statements().iter().map(|signed| &signed.statement);
        let follows_a_leak = statements.any(|statement| {
            let is_leak = matches!(
                statement.action,
                Action::Revoke { .. } | Action::Recover { .. }
            );
            is_leak && statement.time >= self.made_at
        });
        !is_named && !follows_a_leak
    }
}

/// A file that is missing or damaged costs only the keys in it, which `signerd check` then lists.
fn read(file: &Path) -> Vec<Spare> {
    serde_json::from_slice(&fs::read(file).unwrap_or_default()).unwrap_or_default()
}

fn write(file: &Path, spares: &[Spare]) -> Result<()> {
    let json = serde_json::to_vec(spares).expect("it is plain data");
    let written = files::replace(file, &json, Readers::Owner);
    written.map_err(|error| LedgerError::Spares(error.into()))
}
