//! `signerctl log audit`.

use std::{path::PathBuf, time::SystemTime};

use pith_signer_audit::{
    Audit, Error, Misbehaviour, Report, Site, internal::how_to_check, known_forks,
};
use pith_signer_core::{text::count, time::Time};
use pith_signer_terminal::{self as terminal, Exit, Failure, Result};
use pith_signer_verify::{Trust, Witnesses};
use serde_json::{Value, json};

use crate::{cli, output::Output, sources};

/// The newest are shown. `--json` has all.
const MAX_STATEMENTS_SHOWN: usize = 10;

/// Why an audit did not find the log sound.
struct Stop {
    verdict: &'static str,
    failure: Failure,
    evidence: Option<PathBuf>,
}

pub fn run(connection: &cli::Connection, arguments: &cli::Audit, output: Output) -> Result<()> {
    let outcome = audit(connection, arguments);
    let mut evidence = arguments
        .mirror
        .as_deref()
        .map(known_forks)
        .unwrap_or_default();
    let found_now = outcome
        .as_ref()
        .err()
        .and_then(|stop| stop.evidence.clone());
    evidence.retain(|folder| Some(folder) != found_now.as_ref());
    let mut warnings: Vec<_> = outcome.iter().flat_map(warnings_of).collect();
    for folder in &evidence {
        warnings.push(format!(
            "an earlier audit found that this log has forked. {}",
            how_to_check(folder)
        ));
    }
    evidence.extend(found_now);

    let mut json = match &outcome {
        Ok(report) => sound_json(report),
        Err(stop) => stop.json(),
    };
    json["warnings"] = json!(warnings);
    json["evidence"] = evidence
        .iter()
        .map(|folder| folder.to_string_lossy())
        .collect();
    match &outcome {
        Ok(report) => output.print(sound_text(report), json)?,
        Err(_) if output.json => terminal::print(json)?,
        Err(_) => {}
    }
    for warning in warnings {
        terminal::note(format_args!("warning: {warning}"));
    }
    outcome.map(drop).map_err(|stop| stop.failure)
}

fn audit(connection: &cli::Connection, arguments: &cli::Audit) -> Result<Report, Stop> {
    let site = sources::site(&arguments.log, connection)?;
    let saved = arguments
        .keys
        .as_deref()
        .map(|keys| sources::trust(keys, connection))
        .transpose()?;
    let witnesses = sources::witnesses(arguments.policy.as_deref())?;
    let report = run_with_progress(&site, saved.as_ref(), witnesses.as_ref(), arguments)?;
    if let Some(saved) = &saved {
        sources::warn_if_behind(saved.published(), report.key_document().history());
    }
    Ok(report)
}

fn run_with_progress(
    site: &Site,
    saved: Option<&Trust>,
    witnesses: Option<&Witnesses>,
    arguments: &cli::Audit,
) -> Result<Report, Error> {
    let mut audit = Audit::new(site).on_progress(terminal::entry_progress());
    if let Some(saved) = saved {
        audit = audit.trust(saved);
    }
    if let Some(pin) = arguments.trust {
        audit = audit.pin(pin);
    }
    if let Some(witnesses) = witnesses {
        audit = audit.witnesses(witnesses);
    }
    if let Some(folder) = &arguments.mirror {
        audit = audit.mirror(folder);
    }
    audit.run()
}

fn sound_text(report: &Report) -> String {
    let history = report.key_document().history();
    let mut entries = count(report.log_size(), "entry");
    if report.new_entries() < report.log_size() {
        entries += &format!(" ({} new)", report.new_entries());
    }
    let mut lines = vec![
        format!("{}: the log is sound", report.origin()),
        format!(
            "  checked  {entries}, {}, {}",
            count(history.next_sequence(), "statement"),
            count(history.keys().iter().len() as u64, "key")
        ),
        format!("  last     entry at {}", report.last_entry_at()),
        format!("  root     {}", report.log_root()),
        format!("  pin      {}", report.pin()),
    ];
    let witnessed_at = report.witnessed_at();
    lines.extend(witnessed_at.map(|time| format!("  quorum   of witnesses at {time}")));
    let new: Vec<_> = report.new_statements().collect();
    let left_out = new.len().saturating_sub(MAX_STATEMENTS_SHOWN);
    if left_out > 0 {
        lines.push(format!(
            "  new      {} (see --json), and then:",
            count(left_out as u64, "statement")
        ));
    }
    for statement in &new[left_out..] {
        lines.push(format!(
            "  new      statement {} at {}: {statement}",
            statement.sequence(),
            statement.time()
        ));
    }
    for retraction in report.new_retractions() {
        lines.push(format!(
            "  new      retraction at {}: {retraction}",
            retraction.time()
        ));
    }
    lines.join("\n")
}

fn sound_json(report: &Report) -> Value {
    let statements = report.new_statements().map(|statement| {
        json!({
            "sequence": statement.sequence(),
            "time": statement.time(),
            "action": statement.action(),
            "key_id": statement.key_id(),
            "description": statement.to_string(),
        })
    });
    let retractions = report.new_retractions().map(|retraction| {
        json!({
            "time": retraction.time(),
            "key_id": retraction.key_id(),
            "digests": retraction.digests(),
            "description": retraction.to_string(),
        })
    });
    json!({
        "verdict": "sound",
        "problems": [],
        "origin": report.origin(),
        "log_size": report.log_size(),
        "log_root": report.log_root(),
        "new_entries": report.new_entries(),
        "new_statements": statements.collect::<Vec<_>>(),
        "new_retractions": retractions.collect::<Vec<_>>(),
        "last_entry_at": report.last_entry_at(),
        "pin": report.pin(),
        "witnessed_at": report.witnessed_at(),
    })
}

fn warnings_of(report: &Report) -> impl Iterator<Item = String> {
    let unread = report.unread_lists().iter();
    let unread =
        unread.map(|cause| format!("the mirror lacks some cosignatures or anchors: {cause}"));
    unread.chain(report.dated_ahead(Time::of(SystemTime::now())))
}

impl Stop {
    fn json(&self) -> Value {
        json!({
            "verdict": self.verdict,
            "problems": [self.failure.message],
            "origin": null,
            "log_size": null,
            "log_root": null,
            "new_entries": null,
            "new_statements": null,
            "new_retractions": null,
            "last_entry_at": null,
            "pin": null,
            "witnessed_at": null,
        })
    }
}

/// Before the audit itself, with the options' own files.
impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        let verdict = if failure.exit == Exit::Unreachable {
            "unreachable"
        } else {
            "failed"
        };
        Self {
            verdict,
            failure,
            evidence: None,
        }
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        let verdict = match &error {
            Error::Misbehaviour(_) => "not sound",
            Error::Undecided(_) => "undecided",
            Error::Outage(_) => "unreachable",
            Error::Local(_) => "failed",
        };
        let Error::Misbehaviour(misbehaviour) = &error else {
            return Self {
                verdict,
                failure: error.into(),
                evidence: None,
            };
        };
        let mut message = misbehaviour.to_string();
        if let Some(folder) = misbehaviour.evidence() {
            message += &format!("\n{}", how_to_check(folder));
        }
        if let Misbehaviour::LogFork {
            after_recovery: true,
            ..
        } = misbehaviour
        {
            message += "\nThe recovery keys have signed a `recover` since. To accept that loss, audit into a new folder.";
        }
        let evidence = misbehaviour.evidence().map(PathBuf::from);
        Self {
            verdict,
            failure: Exit::Refused.because(message),
            evidence,
        }
    }
}
