//! One daemon's data folder and settings, and the store and custody that they name.

use std::{
    fs::{self, File, TryLockError},
    os::unix::fs::FileTypeExt,
    path::{Path, PathBuf},
};

use pith_signer_files::{self as files, FileError};

use crate::{
    custody::{Custody, SealSource, SetupError},
    ledger::NewKeys,
    settings::{Place, Settings, SettingsError},
    store::{Location, Server, ServerError},
};

/// Read from the data folder when no other settings file is named.
const SETTINGS_FILE: &str = "signerd.toml";

pub struct Installation {
    pub folder: PathBuf,
    config: Option<PathBuf>,
    pub settings: Settings,
}

/// Held by whichever process may write through this data folder.
pub struct Lock(#[expect(dead_code, reason = "it is held for its lock")] File);

#[derive(Debug, thiserror::Error)]
pub enum LockError {
    #[error("another signerd is using {}; stop it first", files::name(folder))]
    InUse { folder: PathBuf },
    #[error(transparent)]
    File(#[from] FileError),
}

impl Installation {
    pub fn load(folder: PathBuf, config: Option<PathBuf>) -> Result<Self, SettingsError> {
        // A file that goes missing later is an error on a reload, not a list of no callers.
        let config = config.or_else(|| settings_in(&folder));
        let mut installation = Self {
            folder,
            config,
            settings: Settings::default(),
        };
        installation.settings = installation.read_settings()?;
        Ok(installation)
    }

    /// The settings as the file has them now.
    pub(crate) fn read_settings(&self) -> Result<Settings, SettingsError> {
        match self.config.clone().or_else(|| settings_in(&self.folder)) {
            Some(path) => Settings::read(&path),
            None => Ok(Settings::default()),
        }
    }

    /// Whether the settings came from stdin or a pipe, which would be empty if it were read again.
    pub(crate) fn has_piped_settings(&self) -> bool {
        self.config.as_deref().is_some_and(|path| {
            let is_pipe = fs::metadata(path).is_ok_and(|file| file.file_type().is_fifo());
            is_pipe || files::is_standard_stream(path)
        })
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.join("signer.sock")
    }

    pub fn head_file(&self) -> PathBuf {
        self.folder.join("head")
    }

    pub fn pending_recovery(&self) -> PathBuf {
        self.folder.join("recovery.json")
    }

    pub fn sqlite(&self) -> Location {
        Location::Sqlite(self.folder.join("store.sqlite"))
    }

    pub fn location(&self) -> Result<Location, ServerError> {
        match &self.settings.postgres {
            Some(postgres) => Ok(Location::Postgres(Server::new(postgres)?)),
            None => Ok(self.sqlite()),
        }
    }

    pub fn seal(&self) -> SealSource {
        let seal = self.settings.seal.clone();
        let named = [
            seal.key_file.map(SealSource::KeyFile),
            seal.passphrase_file.map(SealSource::PassphraseFile),
            seal.vault_key.map(SealSource::VaultKey),
            seal.aws_kms_key.map(SealSource::AwsKmsKey),
        ];
        let named = named.into_iter().flatten().next();
        named.unwrap_or_else(|| SealSource::KeyFile(self.folder.join("seal.key")))
    }

    /// Whether new keys are made here and sealed, as against in a token or a key service.
    pub fn seals_new_keys(&self) -> bool {
        self.settings.custody() == Place::Sealed
    }

    pub fn custody(&self) -> Result<Custody, SetupError> {
        let source = self.seal();
        let seal = match source.read(&self.settings) {
            // A file may be missing where no key is sealed. A service is named only to be used.
            Err(error) if source.path().is_none() => return Err(error),
            seal => seal,
        };
        Custody::new(seal, &self.settings)
    }

    pub fn new_keys(&self) -> Result<NewKeys, SetupError> {
        let spares = self.folder.join("spare-keys.json");
        Ok(NewKeys::new(self.custody()?.into(), spares))
    }

    /// Makes the folder if need be. The lock ends with the process, however that ends.
    pub fn lock(&self) -> Result<Lock, LockError> {
        let folder = self.folder.clone();
        if !folder.is_dir() {
            files::written(&folder, fs::create_dir_all(&folder))?;
            // Or a power cut could take the folder's name, and with it a store that was synced.
            let parent = File::open(folder.join(".."));
            files::written(&folder, parent.and_then(|parent| parent.sync_all()))?;
        }
        let file = files::written(&folder, File::open(&folder))?;
        match file.try_lock() {
            Ok(()) => Ok(Lock(file)),
            Err(TryLockError::WouldBlock) => Err(LockError::InUse { folder }),
            Err(TryLockError::Error(error)) => Ok(files::written(&folder, Err(error))?),
        }
    }
}

fn settings_in(folder: &Path) -> Option<PathBuf> {
    let path = folder.join(SETTINGS_FILE);
    path.exists().then_some(path)
}
