//! Picks up renewed certificates and database credentials with no signal, as Kubernetes sends none.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use pith_signer_files as files;

use crate::{
    access::Callers,
    settings::{Grpc, Settings},
    store::Location,
};

pub struct Renewal {
    /// As it is in force. The settings file itself is read again only on SIGHUP.
    grpc: Option<Grpc>,
    certificates: Watched,
    database: Watched,
}

/// Files that are loaded together.
struct Watched {
    paths: Vec<PathBuf>,
    loaded: Vec<Stamp>,
    failed_before: bool,
}

/// A file's inode, length and time of change, through any links. `None` if it is missing.
type Stamp = Option<(u64, u64, i64, i64)>;

impl Renewal {
    /// Before the files are first read, so that no change is missed.
    pub fn new(settings: &Settings) -> Self {
        Self {
            grpc: settings.grpc.clone(),
            certificates: Watched::new(settings.grpc.iter().flat_map(Grpc::files)),
            database: Watched::new([]),
        }
    }

    /// These have been read already, so the first round reads them again.
    pub fn watch_database(&mut self, location: &Location) {
        if let Location::Postgres(server) = location {
            self.database = Watched::new(server.credential_files());
            self.database.loaded.clear();
        }
    }

    /// `reloaded` was made before a reload read the files that it watches.
    pub fn follow(&mut self, reloaded: Self) {
        self.grpc = reloaded.grpc;
        self.certificates = reloaded.certificates;
    }

    /// Returns why files that have changed cannot be used. The earlier ones stay in force then.
    pub fn renew(&mut self, callers: &Callers, location: &Location) -> Option<String> {
        let grpc = self.grpc.as_ref();
        let of_certificates = self.certificates.load_if_changed(|| {
            callers.renew_certificates(grpc)?;
            tracing::info!("picked up renewed certificates");
            Ok(())
        });
        let of_database = self.database.load_if_changed(|| {
            if let Location::Postgres(server) = location {
                server.set_credentials(server.read_credentials()?);
            }
            Ok(())
        });
        let cause = of_certificates.or(of_database)?;
        Some(format!(
            "a file has changed and cannot be used, so the earlier one stays in force: {cause}"
        ))
    }
}

impl Watched {
    /// A pipe can be read only once, so nothing that is loaded with one is watched.
    fn new<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Self {
        let mut paths: Vec<PathBuf> = paths.into_iter().map(Into::into).collect();
        if paths.iter().any(|path| files::is_stream(path)) {
            paths.clear();
        }
        Self {
            loaded: stamps(&paths),
            paths,
            failed_before: false,
        }
    }

    /// A first failure is not told, since a certificate and its key are not written at one instant.
    fn load_if_changed(
        &mut self,
        load: impl FnOnce() -> Result<(), Box<dyn std::error::Error>>,
    ) -> Option<String> {
        let found = stamps(&self.paths);
        if found == self.loaded {
            return None;
        }
        let failure = load().err();
        if failure.is_none() {
            self.loaded = found;
        }
        let is_lasting = std::mem::replace(&mut self.failed_before, failure.is_some());
        failure
            .filter(|_| is_lasting)
            .map(|error| error.to_string())
    }
}

fn stamps(paths: &[PathBuf]) -> Vec<Stamp> {
    let stamp = |path| {
        let file = fs::metadata(path).ok()?;
        Some((file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
    };
    paths.iter().map(stamp).collect()
}
