//! `signerctl key list` and `export`.

use std::path::Path;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use pith_signer_core::{
    history::Status,
    text::{excerpt, printable},
    time::Time,
};
use pith_signer_terminal::{self as terminal, Result, fail};
use pith_signer_verify::Trust;
use serde_json::json;

use crate::{
    cli::{Connection, KeyFormat},
    daemon::Daemon,
    output::Output,
    sources,
};

pub fn list(connection: &Connection, keys: Option<&Path>, output: Output) -> Result<()> {
    let trust = trust_from(connection, keys)?;
    let keys = trust.published().keys();
    let width = keys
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
    keys.iter().try_for_each(|key| {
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
    keys: Option<&Path>,
    name: &str,
    format: KeyFormat,
) -> Result<()> {
    let trust = trust_from(connection, keys)?;
    let keys = trust.published().keys();
    let Some(key) = keys.named(name) else {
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
            json!({ "kty": "OKP", "crv": "Ed25519", "x": BASE64_URL_SAFE_NO_PAD.encode(key.public.bytes()), "kid": key.id, "use": "sig" }),
        ),
    }
}

fn trust_from(connection: &Connection, keys: Option<&Path>) -> Result<Trust> {
    match keys {
        Some(location) => sources::trust(location, connection),
        None => sources::daemon_trust(&Daemon::connect(connection)?),
    }
}
