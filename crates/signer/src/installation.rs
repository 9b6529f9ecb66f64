//! One daemon's data folder and settings, and the store and custody that they name.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
};

use pith_signer_files as files;
use pith_signer_terminal::{Result, fail};

use crate::{
    custody::{Custody, SealSource, Token},
    settings::Settings,
    store::{Location, Server},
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

impl Installation {
    pub fn load(folder: PathBuf, config: Option<PathBuf>) -> Result<Self> {
        // A file that goes missing later is an error on a reload, not a list of no callers.
        let config = config.or(Some(folder.join(SETTINGS_FILE)).filter(|path| path.exists()));
        let mut installation = Self {
            folder,
            config,
            settings: Settings::default(),
        };
        installation.settings = installation.read_settings()?;
        Ok(installation)
    }

    /// The settings as the file has them now.
    pub fn read_settings(&self) -> Result<Settings> {
        let beside = Some(self.folder.join(SETTINGS_FILE)).filter(|path| path.exists());
        self.config
            .clone()
            .or(beside)
            .map_or_else(|| Ok(Settings::default()), |path| Settings::read(&path))
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.join("signer.sock")
    }

    pub fn witness(&self) -> PathBuf {
        self.folder.join("head")
    }

    pub fn sqlite(&self) -> Location {
        Location::Sqlite(self.folder.join("store.sqlite"))
    }

    pub fn location(&self) -> Result<Location> {
        let server = self
            .settings
            .postgres
            .as_ref()
            .map(Server::new)
            .transpose()?;
        Ok(server.map_or_else(|| self.sqlite(), |server| Location::Postgres(server.into())))
    }

    pub fn seal(&self) -> SealSource {
        match (
            &self.settings.seal.passphrase_file,
            &self.settings.seal.key_file,
        ) {
            (Some(path), _) => SealSource::PassphraseFile(path.clone()),
            (None, path) => {
                SealSource::KeyFile(path.clone().unwrap_or_else(|| self.folder.join("seal.key")))
            }
        }
    }

    pub fn custody(&self) -> Result<Custody> {
        Ok(Custody::new(
            self.seal().read(),
            self.settings.pkcs11.as_ref().map(Token::new).transpose()?,
        ))
    }

    /// Makes the folder if need be. The lock ends with the process, however that ends.
    pub fn lock(&self) -> Result<Lock> {
        let folder: &Path = &self.folder;
        let file = files::written(
            folder,
            fs::create_dir_all(folder).and_then(|()| File::open(folder)),
        )?;
        match file.try_lock() {
            Ok(()) => Ok(Lock(file)),
            Err(TryLockError::WouldBlock) => {
                fail!(
                    Refused,
                    "another signerd is using {}; stop it first",
                    files::name(folder)
                )
            }
            Err(TryLockError::Error(error)) => Ok(files::written(folder, Err(error))?),
        }
    }
}
