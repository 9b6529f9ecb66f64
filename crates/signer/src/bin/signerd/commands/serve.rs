//! `signerd serve`: checks that the store is of the right kind, and runs the daemon on it.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
};

use pith_signer::{
    daemon::Daemon,
    installation::{Installation, Lock},
    ledger::{Setup, clock::SystemClock, rollover::Policy},
    settings::LogFormat,
    store::Location,
};
use pith_signer_core::{key_entry::Publication, origin::Origin};
use pith_signer_terminal::{Context, Exit};

use super::{init::has_throwaway_key, move_store};
use crate::{
    cli::Serve,
    error::{Result, fail},
};

const DEFAULT_HTTP: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 8470);
const DEFAULT_NOTES: &str = "This Ed25519 key signs the 32 raw bytes of SHA-256 digests of canonical JSON. \
                             Earlier and later keys are in the key document's `keys`, and follow from its `history`.";

pub fn run(installation: &Installation, arguments: &Serve) -> Result<()> {
    move_store::check_not_needed(installation)?;
    // Before the lock, which would make the folder.
    installation.location()?.open()?;
    let lock = installation.lock()?;
    serve(installation, &lock, arguments, false, |_| {})
}

/// `ready` is given the public site's URL once every listener is up.
pub fn serve(
    installation: &Installation,
    lock: &Lock,
    arguments: &Serve,
    trial: bool,
    ready: impl FnOnce(&str),
) -> Result<()> {
    let settings = &installation.settings;
    start_logging(settings.log_format);
    tracing::info!(version = env!("CARGO_PKG_VERSION"), "starting");
    let configured = settings.http.as_ref().map(|http| http.listen);
    let http_address = arguments.http.or(configured).unwrap_or(DEFAULT_HTTP);
    let daemon = Daemon::bind(installation, lock, http_address)?;
    let location = installation.location()?;
    let origin = check_kind(&location, trial)?;
    let site = match &settings.url {
        Some(url) => url.trim_end_matches('/').into(),
        None if trial => format!("http://{}", daemon.http_address()),
        None => format!("https://{}", origin.as_str().trim_end_matches("/log")),
    };
    let setup = Setup {
        policy: Policy::new(settings, trial).or_exit(Exit::Usage, "settings")?,
        new_keys: installation.new_keys()?.into(),
        clock: Arc::new(SystemClock),
        publication: Publication {
            site: site.clone(),
            notes: settings.notes.clone().unwrap_or(DEFAULT_NOTES.into()),
        },
        head_file: installation.head_file(),
        accept_clock: arguments.accept_clock,
    };
    Ok(daemon.run(location, setup, || ready(&site))?)
}

/// A trial store is served only as a trial, and a real one never. Returns the store's origin.
fn check_kind(location: &Location, trial: bool) -> Result<Origin> {
    let mut store = location.open()?;
    let history = store.read(|store, row| store.history(None, row.statements))?;
    match (store.is_trial()?, trial) {
        (true, false) => fail!(
            Refused,
            "{location} is a trial store; run `signerd dev`, or make a real one with `signerd init` and another --data"
        ),
        (false, true) => fail!(
            Refused,
            "{location} is a real store; run `signerd serve`, or give `signerd dev` another --data"
        ),
        (false, false) if has_throwaway_key(&history) => fail!(
            Refused,
            "this store has the throwaway key from keys.example/, which everyone has; make a new store with your own key"
        ),
        _ => Ok(history.origin().clone()),
    }
}

fn start_logging(format: LogFormat) {
    let logs = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    match format {
        LogFormat::Text => logs.init(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).init(),
    }
}
