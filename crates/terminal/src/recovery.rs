//! The files that travel to an offline machine and back, and what they mean in words.

use std::path::Path;

use pith_signer_core::{
    history::{Action, Endorsement, SignedStatement, Statement},
    text::printable,
};
use pith_signer_files as files;

use crate::{
    fail,
    failure::{Context, Exit, Result},
};

pub fn read_request(path: &Path) -> Result<SignedStatement> {
    let subject = format!("{} is not a recovery request", files::name(path));
    SignedStatement::parse(&files::read_text(path)?)
        .map_err(|broken_rule| format!("it {broken_rule}"))
        .or_exit(Exit::Usage, subject)
}

pub fn read_approval(path: &Path) -> Result<Endorsement> {
    let subject = format!(
        "{} is not an approval from `signerctl recovery sign`",
        files::name(path)
    );
    // Only the position is repeated: a private key is easily given here by mistake.
    let position =
        |error: serde_json::Error| format!("see line {}, column {}", error.line(), error.column());
    serde_json::from_str(&files::read_text(path)?)
        .map_err(position)
        .or_exit(Exit::Usage, subject)
}

/// Everything that a `recover` statement does. Any other statement is refused.
pub fn describe(statement: &Statement) -> Result<String> {
    let Statement {
        origin,
        sequence,
        previous: Some(previous),
        time,
        log,
        ..
    } = statement
    else {
        fail!(
            Refused,
            "this is a `create` statement; a recovery key signs only `recover`"
        );
    };
    let Action::Recover {
        key,
        cutoffs,
        log_key_b64,
        recovery,
    } = &statement.action
    else {
        fail!(
            Refused,
            "this is a `{}` statement; a recovery key signs only `recover`",
            statement.action.name()
        );
    };
    let mut lines = vec![
        format!("This recovery of {origin}, dated {time}:"),
        "  retires the active key, and cancels any pending rollover;".into(),
        format!(
            "  hands all signing to {} (fingerprint {});",
            key.key_id,
            key.public_key_b64.fingerprint()
        ),
        format!(
            "  continues the log from {} entries (root {}), and gives up any later ones;",
            log.size, log.root
        ),
        format!(
            "  follows statement {} ({previous}), and gives up any later ones;",
            sequence.saturating_sub(1)
        ),
    ];
    lines.extend(cutoffs.iter().map(|cutoff| {
        let id = &cutoff.key_id;
        let size = cutoff.log.size;
        let reason = printable(&cutoff.reason);
        format!("  revokes {id}, keeping only what is in the first {size} entries, because \"{reason}\";")
    }));
    lines.push(match log_key_b64 {
        Some(key) => format!("  replaces the log's key with {};", key.fingerprint()),
        None => "  KEEPS THE LOG'S KEY, which is safe only if that has not leaked;".into(),
    });
    lines.push(match recovery {
        None => "  keeps the recovery keys.".into(),
        Some(keys) => {
            let names: Vec<_> = keys
                .keys_b64
                .iter()
                .map(|key| key.fingerprint().to_string())
                .collect();
            format!(
                "  REPLACES THE RECOVERY KEYS with {} of: {}.",
                keys.threshold,
                names.join(", ")
            )
        }
    });
    lines.push(format!("Its hash is {}.", statement.hash()));
    Ok(lines.join("\n"))
}
