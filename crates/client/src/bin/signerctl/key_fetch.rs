//! `signerctl key fetch`.

use std::path::Path;

use pith_signer_audit::{Error, KeyDocument, Misbehaviour};
use pith_signer_core::{pin::Pin, text::count};
use pith_signer_files::{self as files, Readers};
use pith_signer_terminal::{self as terminal, Exit, Failure, Result};
use pith_signer_verify::Trust;
use serde_json::json;

use crate::{cli::Connection, freshness, output::Output, sources};

pub fn run(
    connection: &Connection,
    location: &Path,
    path: &Path,
    pin: Option<Pin>,
    output: Output,
) -> Result<()> {
    let name = files::output_name(path);
    let saved = if path.exists() && !files::is_stream(path) {
        Some(sources::parse_trust(&files::read_text(path)?, &name)?)
    } else {
        None
    };
    let fetched = match sources::site_unless_file(location, connection)? {
        Some(site) => {
            site.require_authentic()?;
            match &saved {
                Some(saved) => site.key_document_after(saved),
                None => site.key_document(),
            }
        }
        None => from_file(location, saved.as_ref()),
    };
    let document =
        fetched.map_err(|error| refusal(error, saved.as_ref().map(|_| name.as_str())))?;
    let history = document.history();
    match pin {
        Some(pin) => pin.check(history).map_err(sources::unpinned)?,
        None if saved.is_none() => terminal::note(
            "This first copy is taken on trust. Compare its fingerprint with another source, or use --trust.",
        ),
        None => {}
    }
    let before = saved.as_ref().and_then(|saved| saved.published().history());
    if before.is_some_and(|before| history.recoveries() > before.recoveries()) {
        terminal::note(
            "The recovery keys have taken this registry back since the saved copy. `signerctl key list` shows the keys now.",
        );
    }
    files::replace(path, document.text().as_bytes(), Readers::Everyone)?;
    if !files::is_stream(path) {
        freshness::save(path, freshness::of_keys(location, connection)?, history)?;
    }

    let key = history.active();
    let changed =
        before.is_none_or(|before| before.retraction_header() != history.retraction_header());
    let mut text = format!(
        "{} {name}: {}, {}\nactive key  {} ({})\npin         {}",
        if changed { "saved" } else { "no change to" },
        history.origin(),
        count(history.next_sequence(), "statement"),
        key.id,
        key.fingerprint(),
        history.pin()
    );
    let retracted = history.retractions().count();
    if retracted > 0 {
        text += &format!("\nretracted   {}", count(retracted as u64, "signature"));
    }
    let json = json!({
        "changed": changed,
        "origin": history.origin(),
        "active_key_id": key.id,
        "active_fingerprint": key.fingerprint(),
        "pin": history.pin(),
        "retracted": retracted,
    });
    output.beside(path).print(text, json)
}

fn from_file(path: &Path, saved: Option<&Trust>) -> Result<KeyDocument, Error> {
    let document = KeyDocument::parse(files::read_text(path)?, files::name(path))?;
    if let Some(saved) = saved {
        document.check_follows(saved)?;
    }
    Ok(document)
}

fn refusal(error: Error, kept: Option<&str>) -> Failure {
    let failure = match &error {
        Error::Misbehaviour(Misbehaviour::KeyDocument { cause, .. }) if cause.is_unreadable() => {
            Exit::Usage.because(error)
        }
        _ => Failure::from(error),
    };
    match kept {
        Some(name) => failure
            .exit
            .because(format_args!("{name} is kept: {failure}")),
        None => failure,
    }
}
