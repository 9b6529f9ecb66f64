//! `signerctl status`. It exits 1 if the daemon cannot sign.

use pith_signer_core::{digest::Digest, text::count};
use pith_signer_terminal::{Exit, Result};
use serde_json::json;

use crate::{
    cli::Connection,
    daemon::Daemon,
    output::{Output, given},
};

pub fn run(connection: &Connection, output: Output) -> Result<Exit> {
    let status = Daemon::connect(connection)?.status()?;
    let root = Digest::from_slice(&status.log_root)
        .map(|root| root.to_string())
        .unwrap_or_default();
    let rollover = given(&status.next_key_id).map_or("none is scheduled".into(), |next| {
        format!("to {next} at {}", status.rotates_at)
    });
    let mut lines = vec![
        format!("origin      {}", status.origin),
        format!(
            "signing     {}",
            if status.ready { "ready" } else { "STOPPED" }
        ),
        format!(
            "active key  {} ({})",
            status.active_key_id, status.active_fingerprint
        ),
        format!("rollover    {rollover}"),
        format!(
            "log         {}, root {root}",
            count(status.log_size, "entry")
        ),
        format!(
            "history     {}, pin {}",
            count(status.next_sequence, "statement"),
            status.pin
        ),
    ];
    lines.extend(given(&status.version).map(|version| format!("version     {version}")));
    if let Some(size) = status.witnessed_size {
        let when = given(&status.witnessed_at).map(|time| format!(", at {time}"));
        lines.push(format!(
            "witnessed   {}{}",
            count(size, "entry"),
            when.unwrap_or_default()
        ));
    }
    if let Some(size) = status.anchored_size {
        lines.push(format!("anchored    {}", count(size, "entry")));
    }
    lines.extend(
        status
            .problems
            .iter()
            .map(|problem| format!("problem     {problem}")),
    );
    let precautions = status.precautions.iter();
    lines.extend(precautions.map(|precaution| format!("warning     {precaution}")));
    let json = json!({
        "origin": status.origin,
        "ready": status.ready,
        "problems": status.problems,
        "active_key_id": status.active_key_id,
        "active_fingerprint": status.active_fingerprint,
        "next_key_id": given(&status.next_key_id),
        "rotates_at": given(&status.rotates_at),
        "log_size": status.log_size,
        "log_root": root,
        "next_sequence": status.next_sequence,
        "pin": status.pin,
        "witnessed_size": status.witnessed_size,
        "witnessed_at": given(&status.witnessed_at),
        "anchored_size": status.anchored_size,
        "version": given(&status.version),
        "warnings": status.precautions,
    });
    output.print(lines.join("\n"), json)?;
    Ok(if status.ready {
        Exit::Done
    } else {
        Exit::Refused
    })
}
