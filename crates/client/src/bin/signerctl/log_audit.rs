//! `signerctl log audit`.

use std::{
    path::Path,
    time::{Duration, SystemTime},
};

use pith_signer_audit::{Audit, Error, Misbehaviour, Report, Site};
use pith_signer_core::{
    text::count,
    time::{Time, describe},
};
use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Exit, Failure, Result};
use pith_signer_verify::Trust;
use serde_json::{Value, json};

use crate::{cli, output::Output, sources};

/// Clocks that are kept in time differ by less.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(300);
const YEAR: Duration = Duration::from_secs(31_556_952);
/// The newest are shown. `--json` has all.
const MAX_STATEMENTS_SHOWN: usize = 10;

/// Why an audit did not find the log sound.
struct Stop {
    verdict: &'static str,
    failure: Failure,
    evidence: Option<String>,
}

pub fn run(connection: &cli::Connection, arguments: &cli::Audit, output: Output) -> Result<()> {
    match audit(connection, arguments) {
        Ok(report) => print_sound(&report, output),
        Err(stop) => {
            if output.json {
                terminal::print(stop.json())?;
            }
            Err(stop.failure)
        }
    }
}

fn audit(connection: &cli::Connection, arguments: &cli::Audit) -> Result<Report, Stop> {
    let site = sources::site(&arguments.log, connection)?;
    let saved = arguments
        .keys
        .as_deref()
        .map(|keys| sources::trust(keys, connection))
        .transpose()?;
    let report = run_with_progress(&site, saved.as_ref(), arguments)?;
    if let Some(saved) = &saved {
        sources::warn_if_behind(saved.published(), report.key_document().history());
    }
    Ok(report)
}

fn run_with_progress(
    site: &Site,
    saved: Option<&Trust>,
    arguments: &cli::Audit,
) -> Result<Report, Error> {
    let bar = terminal::progress(Some(0));
    let mut audit = Audit::new(site).on_progress(|checked, total| {
        bar.set_length(total);
        bar.set_position(checked);
        bar.set_message(count(checked, "entry"));
    });
    if let Some(saved) = saved {
        audit = audit.trust(saved);
    }
    if let Some(pin) = arguments.trust {
        audit = audit.pin(pin);
    }
    if let Some(folder) = &arguments.mirror {
        audit = audit.mirror(folder);
    }
    audit.run()
}

fn print_sound(report: &Report, output: Output) -> Result<()> {
    let history = report.key_document().history();
    let since_epoch = report
        .last_entry_at()
        .duration_since(SystemTime::UNIX_EPOCH);
    let last_entry_at = Time::EPOCH.plus(since_epoch.unwrap_or_default());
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
        format!("  last     entry at {last_entry_at}"),
        format!("  root     {}", report.log_root()),
        format!("  pin      {}", report.pin()),
    ];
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

    let warnings = warnings(report, last_entry_at);
    let statements = new.iter().map(|statement| {
        json!({
            "sequence": statement.sequence(),
            "time": statement.time(),
            "action": statement.action(),
            "key_id": statement.key_id(),
            "description": statement.to_string(),
        })
    });
    let evidence = report
        .earlier_forks()
        .iter()
        .map(|folder| folder.to_string_lossy());
    let json = json!({
        "verdict": "sound",
        "problems": [],
        "warnings": warnings,
        "evidence": evidence.collect::<Vec<_>>(),
        "origin": report.origin(),
        "log_size": report.log_size(),
        "log_root": report.log_root(),
        "new_entries": report.new_entries(),
        "new_statements": statements.collect::<Vec<_>>(),
        "last_entry_at": last_entry_at,
        "pin": report.pin(),
    });
    output.print(lines.join("\n"), json)?;
    for warning in warnings {
        terminal::note(format_args!("warning: {warning}"));
    }
    Ok(())
}

fn warnings(report: &Report, last_entry_at: Time) -> Vec<String> {
    let mut warnings = Vec::new();
    let ahead = report
        .last_entry_at()
        .duration_since(SystemTime::now())
        .unwrap_or_default();
    if ahead > CLOCK_TOLERANCE {
        let how_far = match ahead.as_secs() / YEAR.as_secs() {
            0 | 1 => describe(ahead),
            years => format!("{years} years"),
        };
        warnings.push(format!(
            "the last entry is dated {last_entry_at}, {how_far} ahead of this machine's clock. One of the two clocks is wrong."
        ));
    }
    for folder in report.earlier_forks() {
        warnings.push(format!(
            "an earlier audit found that this log has forked. {}",
            how_to_check(folder)
        ));
    }
    warnings
}

fn how_to_check(evidence: &Path) -> String {
    let folder = files::name(evidence);
    format!(
        "The evidence is kept in {folder}, and anyone can check it offline:\n  signerctl log compare {folder}/saved {folder}/offered"
    )
}

impl Stop {
    fn json(&self) -> Value {
        json!({
            "verdict": self.verdict,
            "problems": [self.failure.message],
            "warnings": [],
            "evidence": self.evidence.as_slice(),
            "origin": null,
            "log_size": null,
            "log_root": null,
            "new_entries": null,
            "new_statements": null,
            "last_entry_at": null,
            "pin": null,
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
        let evidence = misbehaviour
            .evidence()
            .map(|folder| folder.to_string_lossy().into());
        Self {
            verdict,
            failure: Exit::Refused.because(message),
            evidence,
        }
    }
}
