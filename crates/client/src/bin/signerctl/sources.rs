//! Opens what an option names: a site, a mirror, a file of keys or a witness policy.

use std::{
    env,
    path::{Path, PathBuf},
};

use pith_signer_audit::{Site, internal::is_url};
use pith_signer_core::{
    history::History,
    pin::{Pin, PinError},
    published_keys::PublishedKeys,
};
use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Context, Exit, Failure, Result, fail};
use pith_signer_verify::{Policy, Trust, Witnesses};

use crate::{cli::Connection, daemon::Daemon};

pub fn site(location: &Path, connection: &Connection) -> Result<Site> {
    let from_environment = env::var_os("SIGNER_CA_FILE").filter(|value| !value.is_empty());
    let ca_file = connection
        .ca_file
        .clone()
        .or(from_environment.map(PathBuf::from));
    Ok(Site::with_ca_file(location, ca_file.as_deref())?)
}

/// The site or mirror that a location names, or `None` if it names a file.
pub fn site_unless_file(location: &Path, connection: &Connection) -> Result<Option<Site>> {
    if is_url(location.as_os_str()) || location.is_dir() {
        return site(location, connection).map(Some);
    }
    if !location.exists() && location.to_string_lossy().contains(':') {
        fail!(
            Usage,
            "there is no file {}; for a site, start with https:// or http://",
            files::name(location)
        );
    }
    Ok(None)
}

/// From a file, a mirror's folder, or a URL that can be trusted.
pub fn trust(location: &Path, connection: &Connection) -> Result<Trust> {
    let Some(site) = site_unless_file(location, connection)? else {
        return parse_trust(&files::read_text(location)?, &files::name(location));
    };
    site.require_authentic()?;
    parse_trust(&site.key_text()?, &site.to_string())
}

pub fn witnesses(policy_file: Option<&Path>) -> Result<Option<Witnesses>> {
    let Some(path) = policy_file else {
        return Ok(None);
    };
    if is_url(path.as_os_str()) {
        fail!(
            Usage,
            "--policy takes a file of your own: a registry must not choose who checks it"
        );
    }
    let witnesses = files::read_text(path)?.parse();
    witnesses.map(Some).or_exit(Exit::Usage, files::name(path))
}

pub fn policy(require_logged: bool, witnesses: Option<Witnesses>) -> Policy {
    let policy = Policy::default().require_logged(require_logged);
    match witnesses {
        Some(witnesses) => policy.require_witnesses(witnesses),
        None => policy,
    }
}

pub fn daemon_trust(daemon: &Daemon) -> Result<Trust> {
    parse_trust(&daemon.key_document()?, "the daemon")
}

pub fn parse_trust(text: &str, source: &str) -> Result<Trust> {
    Trust::parse(text).map_err(|error| {
        let exit = if error.is_unreadable() {
            Exit::Usage
        } else {
            Exit::Refused
        };
        exit.because(format_args!("the keys in {source}: {error}"))
    })
}

pub fn pinned(trust: Trust, pin: Option<Pin>) -> Result<Trust> {
    match pin {
        Some(pin) => trust.pinned(pin).map_err(unpinned),
        None => Ok(trust),
    }
}

/// Keys that do not match the pin are not trusted, which says nothing yet of any document.
pub fn unpinned(error: PinError) -> Failure {
    Exit::Undecided.because(error)
}

/// Says so if the log's key history, which is in use, is not the one that `--keys` has.
pub fn warn_if_behind(saved: &PublishedKeys, in_use: &History) {
    if saved.history().is_none_or(|saved| {
        saved.pin() == in_use.pin() && saved.retractions().includes(in_use.retractions())
    }) {
        return;
    }
    let mut news = String::new();
    for key in in_use.keys().iter().filter(|key| key.cutoff.is_some()) {
        let before = saved.keys().by_fingerprint(key.fingerprint());
        if before.is_none_or(|before| before.cutoff != key.cutoff) {
            news += &format!(" {} has a new cut-off.", key.id);
        }
    }
    if saved
        .history()
        .is_some_and(|saved| !saved.retractions().includes(in_use.retractions()))
    {
        news += " It has new retractions.";
    }
    terminal::note(format_args!(
        "warning: the log's key document extends --keys, and is used instead.{news} Save it with `signerctl key fetch`."
    ));
}
