//! Reads the settings again, and puts into force what can change while the daemon serves.

use std::net::SocketAddr;

use crate::{
    access::Callers,
    installation::Installation,
    publish::{Contacts, ContactsError, Outsiders},
    service::Status,
    settings::{Settings, SettingsError},
    store::{Location, ServerError},
    tls::TlsError,
};

#[derive(Debug, thiserror::Error)]
pub enum ReloadError {
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error(transparent)]
    Postgres(#[from] ServerError),
    #[error(transparent)]
    Contacts(#[from] ContactsError),
    #[error("the settings came from a pipe, and cannot be read again")]
    Piped,
    #[error("turning TLS on or off needs a restart")]
    TlsSwitched,
}

/// What cannot be read stays as it was. The callers come first, so that a missing password file never
/// keeps a leaked token in force.
pub fn reload(
    installation: &Installation,
    callers: &Callers,
    location: &Location,
    outsiders: &Outsiders,
    status: &Status,
) -> Result<(), ReloadError> {
    if installation.has_piped_settings() {
        return Err(ReloadError::Piped);
    }
    let running = &installation.settings;
    let settings = installation.read_settings()?;
    if running.grpc.is_some() && has_tls(&settings) != has_tls(running) {
        return Err(ReloadError::TlsSwitched);
    }
    callers.reload(&settings)?;
    status.reload(&settings);
    if let Location::Postgres(server) = location {
        server.set_credentials(server.read_credentials()?);
    }
    outsiders.set_contacts(Contacts::load(&settings)?);
    let callers = settings.callers.len();
    tracing::info!(callers, "reloaded callers and certificates");
    if fixed_at_start(&settings) != fixed_at_start(running) {
        tracing::warn!("other settings have changed too, and need a restart");
    }
    Ok(())
}

fn has_tls(settings: &Settings) -> bool {
    let grpc = settings.grpc.as_ref();
    grpc.is_some_and(|grpc| grpc.cert_file.is_some())
}

fn fixed_at_start(settings: &Settings) -> (Option<SocketAddr>, Settings) {
    let mut rest = settings.clone();
    rest.callers.clear();
    rest.witnesses = None;
    rest.anchors = None;
    rest.waive_adoption = false;
    let grpc_address = rest.grpc.take().map(|grpc| grpc.listen);
    (grpc_address, rest)
}
