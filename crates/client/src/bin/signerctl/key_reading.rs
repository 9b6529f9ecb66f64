//! Reads key documents: for trust, and for `signerctl key list`, `export` and `fetch`.

use std::path::Path;

use data_encoding::BASE64URL_NOPAD;
use pith_signer_audit::site::{Site, is_url};
use pith_signer_core::{
    history::{History, Key, Status},
    key_document::{self, KeyDocumentError},
    text::{count, excerpt, printable},
    time::Time,
    trust::{Pin, PinError, Trust},
};
use pith_signer_files::{self as files, Readers};
use pith_signer_terminal::{self as terminal, Context, Exit, Failure, Result, fail};
use serde_json::json;

use crate::{
    cli::{Connection, KeyFormat},
    daemon::Daemon,
    output::Output,
};

/// From a file, a mirror's folder, or a URL that can be trusted.
fn read_text(location: &str) -> Result<String> {
    if !is_url(location) && !Path::new(location).is_dir() {
        if location.contains(':') && !Path::new(location).exists() {
            fail!(
                Usage,
                "there is no file {}; for a site, start with https:// or http://",
                printable(location)
            );
        }
        return Ok(files::read_text(location.as_ref())?);
    }
    let site = Site::at(location)?;
    site.require_authentic()?;
    site.key_document()
}

fn unusable(location: &str, error: KeyDocumentError) -> Failure {
    let exit = if matches!(
        error,
        KeyDocumentError::Json(_) | KeyDocumentError::Shape(_)
    ) {
        Exit::Usage
    } else {
        Exit::Refused
    };
    exit.because(format_args!("the keys in {}: {error}", printable(location)))
}

/// Keys that do not match the pin are not trusted, which says nothing yet of any document.
pub fn unpinned(error: PinError) -> Failure {
    Exit::Undecided.because(error)
}

pub fn read_trust(location: &str, pin: Option<Pin>) -> Result<Trust> {
    let trust = Trust::read(&read_text(location)?).map_err(|error| unusable(location, error))?;
    match pin {
        Some(pin) => trust.pinned(pin).map_err(unpinned),
        None => Ok(trust),
    }
}

pub fn daemon_trust(daemon: &Daemon) -> Result<Trust> {
    Trust::read(&daemon.key_document()?).map_err(|error| unusable("the daemon", error))
}

fn trust_from(connection: &Connection, keys: Option<&str>) -> Result<Trust> {
    keys.map_or_else(
        || daemon_trust(&Daemon::connect(connection)?),
        |location| read_trust(location, None),
    )
}

/// Requires that `offered` carries on from what was saved. A bare entry serves as a pin.
pub fn check_follows(saved: &Trust, offered: &History) -> Result<(), String> {
    match saved {
        Trust::History(saved) => saved.may_become(offered).map_err(|why| why.to_string()),
        Trust::Entries(keys) => keys
            .iter()
            .try_for_each(|key| Pin::Key(key.fingerprint()).check(offered))
            .map_err(|why| why.to_string()),
    }
}

/// The site's key document in place of a saved one that it extends. Otherwise a signature could pass
/// with a proof from a log that has since cut it off.
pub fn brought_up_to_date(saved: Trust, site: &Site, pin: Option<Pin>) -> Trust {
    let offered = site
        .key_document()
        .ok()
        .and_then(|text| key_document::read(&text).ok());
    let extends = |offered: &History| {
        check_follows(&saved, offered).is_ok() && pin.is_none_or(|pin| pin.check(offered).is_ok())
    };
    let Some(newer) = offered.filter(extends) else {
        return saved;
    };
    warn_if_behind(&saved, &newer);
    Trust::History(newer)
}

pub fn warn_if_behind(saved: &Trust, newer: &History) {
    if saved
        .history()
        .is_some_and(|saved| saved.pin() != newer.pin())
    {
        let is_news = |key: &&Key| {
            key.cutoff.is_some()
                && saved
                    .keys()
                    .by_fingerprint(key.fingerprint())
                    .is_none_or(|old| old.cutoff != key.cutoff)
        };
        let revoked: String = newer
            .keys()
            .iter()
            .filter(is_news)
            .map(|key| format!(" {} has a new cut-off.", key.id))
            .collect();
        terminal::note(format_args!(
            "warning: the log's key document extends --keys, and is used instead.{revoked} Save it with `signerctl key fetch`."
        ));
    }
}

pub fn list(connection: &Connection, keys: Option<&str>, output: Output) -> Result<()> {
    let trust = trust_from(connection, keys)?;
    let width = trust
        .keys()
        .iter()
        .map(|key| key.id.as_str().len())
        .fold(3, usize::max);
    if !output.json {
        terminal::print(format_args!(
            "{:width$}  {:9}  {:32}  {:20}  UNTIL",
            "KEY", "STATUS", "FINGERPRINT", "FROM"
        ))?;
    }
    let brief =
        |time: Option<Time>| time.map_or("-".into(), |time| format!("{:.19}Z", time.to_string()));
    trust.keys().iter().try_for_each(|key| {
        let mut text = format!(
            "{:width$}  {:9}  {}  {:20}  {}",
            key.id,
            key.status,
            key.fingerprint(),
            brief(key.activates_at),
            brief(key.rotates_at)
        );
        if let Some(cutoff) = &key.cutoff {
            text += &format!(
                "\n{:width$}  cut off at log size {}: {}",
                "",
                cutoff.log.size,
                printable(&cutoff.reason)
            );
        }
        let json = json!({
            "key_id": key.id,
            "status": key.status.to_string(),
            "fingerprint": key.fingerprint(),
            "public_key_b64": key.public,
            "activates_at": key.activates_at,
            "rotates_at": key.rotates_at,
            "cutoff": key.cutoff,
        });
        output.print(text, json)
    })
}

pub fn export(
    connection: &Connection,
    keys: Option<&str>,
    name: &str,
    format: KeyFormat,
) -> Result<()> {
    let trust = trust_from(connection, keys)?;
    let Some(key) = trust.keys().named(name) else {
        fail!(
            Refused,
            "there is no key {}; see `signerctl key list`",
            excerpt(name)
        )
    };
    if matches!(key.status, Status::Revoked | Status::Cancelled) {
        terminal::note(format_args!(
            "warning: {} is {}, and a tool that is given only this key cannot know that.",
            key.id, key.status
        ));
    }
    match format {
        KeyFormat::Pem => terminal::print(key.public.pem().unwrap_or_default().trim_end()),
        KeyFormat::Jwk => terminal::print(
            json!({ "kty": "OKP", "crv": "Ed25519", "x": BASE64URL_NOPAD.encode(key.public.bytes()), "kid": key.id, "use": "sig" }),
        ),
    }
}

pub fn fetch(location: &str, path: &Path, pin: Option<Pin>, output: Output) -> Result<()> {
    let name = files::name(path);
    let saved = path
        .exists()
        .then(|| Trust::read(&files::read_text(path)?).map_err(|error| unusable(&name, error)))
        .transpose()?;
    let text = read_text(location)?;
    let history = key_document::read(&text).map_err(|error| unusable(location, error))?;
    pin.map_or(Ok(()), |pin| pin.check(&history))
        .map_err(unpinned)?;
    match &saved {
        Some(saved) => check_follows(saved, &history).or_exit(
            Exit::Refused,
            format_args!("{name} is kept, as the document offered does not extend it"),
        )?,
        None if pin.is_none() => terminal::note(
            "This first copy is taken on trust. Compare its fingerprint with another source, or use --trust.",
        ),
        None => {}
    }
    let before = saved.as_ref().and_then(Trust::history);
    if before.is_some_and(|before| history.recoveries() > before.recoveries()) {
        terminal::note(
            "The recovery keys have taken this registry back since the saved copy. `signerctl key list` shows the keys now.",
        );
    }
    files::replace(path, text.as_bytes(), Readers::Everyone)?;
    let (key, changed) = (
        history.active(),
        before.is_none_or(|before| before.pin() != history.pin()),
    );
    output.print(
        format_args!(
            "{} {name}: {}, {}\nactive key  {} ({})\npin         {}",
            if changed { "saved" } else { "no change to" },
            history.origin(),
            count(history.next_sequence(), "statement"),
            key.id,
            key.fingerprint(),
            history.pin()
        ),
        json!({ "changed": changed, "origin": history.origin(), "active_key_id": key.id, "active_fingerprint": key.fingerprint(), "pin": history.pin() }),
    )
}
