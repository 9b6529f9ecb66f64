//! Puts into force what can change while the daemon serves: the settings on SIGHUP, and renewed files
//! by themselves.

use std::{
    collections::HashMap,
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use crate::{
    access::Callers,
    installation::Installation,
    metrics::Metrics,
    publish::{Contacts, ContactsError, Outsiders},
    renewal::Renewal,
    service::Status,
    settings::{Settings, SettingsError},
    store::{Location, ServerError},
    tls::TlsError,
};

pub const RENEW_EVERY: Duration = Duration::from_secs(2);
const REPEAT_WARNING_AFTER: Duration = Duration::from_secs(86_400);

pub struct Reloader<'a> {
    pub installation: &'a Installation,
    pub location: Location,
    pub callers: Arc<Callers>,
    pub outsiders: Arc<Outsiders>,
    pub status: Arc<Status>,
    pub metrics: Arc<Metrics>,
    pub renewal: Renewal,
    pub warnings: Warnings,
}

#[derive(Default)]
pub struct Warnings {
    of_reload: Option<String>,
    of_renewal: Option<String>,
    /// When each credential was last logged as expiring, or as expired.
    logged: HashMap<(String, bool), Instant>,
}

#[derive(Debug, thiserror::Error)]
enum ReloadError {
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

impl Reloader<'_> {
    pub fn reload(&mut self) {
        let failure = self.try_reload().err();
        self.warnings.of_reload = failure.map(|failure| {
            self.metrics.failed_reloads.inc();
            log_failure(&failure)
        });
        if self.warnings.of_reload.is_none() {
            self.warnings.of_renewal = None;
        }
        self.publish_warnings();
    }

    /// Every [`RENEW_EVERY`].
    pub fn renew(&mut self) {
        let warning = self.renewal.renew(&self.callers, &self.location);
        if let Some(warning) = &warning
            && self.warnings.of_renewal.is_none()
        {
            tracing::error!("{warning}");
        }
        self.warnings.of_renewal = warning;
        self.publish_warnings();
        self.log_expiries();
    }

    /// What cannot be read stays as it was. The callers come first, so that a missing password file
    /// never keeps a leaked token in force.
    fn try_reload(&mut self) -> Result<(), ReloadError> {
        if self.installation.has_piped_settings() {
            return Err(ReloadError::Piped);
        }
        let running = &self.installation.settings;
        let settings = self.installation.read_settings()?;
        if running.grpc.is_some() && has_tls(&settings) != has_tls(running) {
            return Err(ReloadError::TlsSwitched);
        }
        let renewal = Renewal::new(&settings);
        self.callers.reload(&settings)?;
        self.renewal.follow(renewal);
        self.status.reload(&settings);
        if let Location::Postgres(server) = &self.location {
            server.set_credentials(server.read_credentials()?);
        }
        self.outsiders.set_contacts(Contacts::load(&settings)?);
        let callers = settings.callers.len();
        tracing::info!(callers, "reloaded callers and certificates");
        if fixed_at_start(&settings) != fixed_at_start(running) {
            tracing::warn!("other settings have changed too, and need a restart");
        }
        Ok(())
    }

    /// A reload that failed over the same file has said it already.
    fn publish_warnings(&self) {
        let warning = self.warnings.of_reload.clone();
        let warning = warning.or_else(|| self.warnings.of_renewal.clone());
        self.status.set_failed_reload(warning);
    }

    fn log_expiries(&mut self) {
        let logged = &mut self.warnings.logged;
        logged.retain(|_, time| time.elapsed() < REPEAT_WARNING_AFTER);
        let expiries = self.status.expiries();
        for expiry in &expiries.all {
            let Some(warning) = expiry.warning(expiries.now) else {
                continue;
            };
            let is_valid = expiry.is_valid_at(expiries.now);
            let subject = (expiry.credential.to_string(), is_valid);
            logged.entry(subject).or_insert_with(|| {
                tracing::warn!("{warning}");
                Instant::now()
            });
        }
    }
}

/// Returns the warning that stands until a reload succeeds.
fn log_failure(failure: &ReloadError) -> String {
    let unchanged = match failure {
        ReloadError::Postgres(_) => "database credentials",
        ReloadError::Contacts(_) => "witnesses and calendars",
        _ => {
            tracing::error!("the earlier settings stay in force: {failure}");
            return format!(
                "the last reload failed, so the earlier callers are still in force: {failure}"
            );
        }
    };
    let warning =
        format!("the new callers are in force, but so are the earlier {unchanged}: {failure}");
    tracing::error!("{warning}");
    warning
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
