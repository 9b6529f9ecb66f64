//! `signerctl log compare`.

use std::path::Path;

use pith_signer_audit::{Error, LogView, Relation, compare};
use pith_signer_core::text::count;
use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Exit, Failure, Result};
use serde_json::json;

use crate::{
    cli::{Compare, Connection},
    output::Output,
    sources,
};

pub fn run(connection: &Connection, arguments: &Compare, output: Output) -> Result<Exit> {
    let trust = arguments
        .keys
        .as_deref()
        .map(|keys| sources::trust(keys, connection))
        .transpose()?;
    let (first_name, first) = view(&arguments.first, connection)?;
    let (second_name, second) = view(&arguments.second, connection)?;
    let comparison = match compare(&first, &second, trust.as_ref()) {
        Ok(comparison) => comparison,
        Err(Error::Undecided(undecided)) => {
            let json = json!({ "verdict": "undecided", "problems": [undecided.to_string()], "sizes": [first.size(), second.size()], "signatures_checked": null, "across_recovery": null });
            output.print(format_args!("UNDECIDED: {undecided}"), json)?;
            return Ok(Exit::Undecided);
        }
        Err(error) => return Err(error.into()),
    };
    let problem = match comparison.relation {
        Relation::Consistent => None,
        Relation::LogFork { size, .. } => Some(format!(
            "the log has forked: the two have different roots at size {size}"
        )),
        Relation::HistoryFork { statement, .. } => Some(format!(
            "the key history has forked: the two differ at statement {statement}"
        )),
        _ => Some("the two cannot both be true".into()),
    };
    let text = format!(
        "{}\n  {first_name}: {}\n  {second_name}: {}",
        problem.as_deref().unwrap_or("the two are of one log"),
        count(first.size(), "entry"),
        count(second.size(), "entry"),
    );
    let json = json!({
        "verdict": if comparison.is_fork() { "fork" } else { "consistent" },
        "problems": problem.as_slice(),
        "sizes": [first.size(), second.size()],
        "signatures_checked": comparison.signatures_checked,
        "across_recovery": comparison.across_recovery,
    });
    output.print(text, json)?;
    if !comparison.signatures_checked {
        terminal::note(
            "warning: no signature was checked, so anyone could have written these. Add --keys.",
        );
    }
    if comparison.is_fork() && comparison.across_recovery {
        terminal::note(
            "One side is by a log key that a recovery has replaced. That recovery may have declared the loss.",
        );
    }
    Ok(if comparison.is_fork() {
        Exit::Refused
    } else {
        Exit::Done
    })
}

fn view(location: &Path, connection: &Connection) -> Result<(String, LogView)> {
    let Some(site) = sources::site_unless_file(location, connection)? else {
        return Ok((files::name(location), LogView::of_file(location)?));
    };
    // Status 1 is for a fork alone.
    let view = LogView::of_site(&site).map_err(|error| match error {
        Error::Misbehaviour(damage) if !damage.is_fork() => Exit::Undecided.because(damage),
        error => Failure::from(error),
    })?;
    Ok((site.to_string(), view))
}
