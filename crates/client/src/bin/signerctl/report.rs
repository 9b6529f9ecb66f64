//! What `verify` found in one document, for a glance or for a script.

use std::fmt::Write;

use pith_signer_core::{
    document::{Inspection, Kind},
    history::{Key, Status},
    text::count,
    time::Time,
};
use pith_signer_terminal::{Exit, Failure};
use serde_json::{Value, json};

/// Names in a list, before it ends with how many more there are.
const MAX_NAMES: usize = 12;

pub struct Report<'a> {
    pub file: std::sync::Arc<str>,
    pub line: usize,
    /// `None` if the document contradicts itself, or cannot be read.
    pub inspection: Option<Inspection>,
    /// Those of the inspection's claims that hold.
    pub accepted: Vec<Accepted<'a>>,
    pub problems: Vec<Failure>,
    pub raw_checked: bool,
}

pub struct Accepted<'a> {
    pub claim: usize,
    pub key: &'a Key,
    pub logged: Logged,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Logged {
    At(Time),
    No,
    Unknown,
}

impl Report<'_> {
    pub fn exit(&self) -> Exit {
        self.problems
            .iter()
            .fold(Exit::Done, |exit, problem| exit.and(problem.exit))
    }

    fn verdict(&self) -> &'static str {
        match self.exit() {
            Exit::Done => "valid",
            Exit::Refused => "not valid",
            Exit::Usage => "unreadable",
            Exit::Undecided | Exit::Unreachable => "undecided",
        }
    }

    /// In bulk, the line's number follows the file's name.
    pub fn text(&self, in_bulk: bool) -> String {
        let verdict = if self.exit() == Exit::Done {
            self.verdict().into()
        } else {
            self.verdict().to_uppercase()
        };
        let mut text = if in_bulk {
            format!("{}:{}: {verdict}", self.file, self.line)
        } else {
            format!("{}: {verdict}", self.file)
        };
        if let Some(inspection) = &self.inspection {
            let _ = write!(
                text,
                " {} {}",
                inspection.kind,
                inspection
                    .pith_number
                    .clone()
                    .unwrap_or_else(|| inspection.digest.to_string())
            );
        }
        let mut row = |label: &str, value: String| text += &format!("\n  {label:10} {value}");
        self.problems
            .iter()
            .take(MAX_NAMES)
            .for_each(|problem| row("because", problem.to_string()));
        let Some(inspection) = self
            .inspection
            .as_ref()
            .filter(|_| self.problems.is_empty())
        else {
            return text;
        };

        let mut checks = vec![count(self.accepted.len() as u64, "signature")];
        checks.extend(match inspection.kind {
            Kind::Record => Some("the record's digest".into()),
            Kind::Event => Some("the event's digest and id".into()),
            Kind::Bundle => Some("every digest and event id, the state's hash".into()),
            Kind::Receipt | Kind::Signature if self.raw_checked => {
                Some("the raw file's digest".into())
            }
            Kind::Receipt | Kind::Signature => {
                Some("but not what the digest is of (give --raw FILE)".into())
            }
            Kind::IntegrityEvent if inspection.uncovered.iter().any(|name| name == "payload") => {
                Some("but the payload is NOT SHOWN to be what was signed".into())
            }
            Kind::IntegrityEvent => Some("the payload's digest".into()),
        });
        checks.extend(
            inspection
                .pith_number
                .as_ref()
                .map(|_| "the Pith number".into()),
        );
        row("checked", checks.join(", "));
        let mut keys: Vec<&Key> = Vec::new();
        for accepted in &self.accepted {
            if keys.iter().all(|key| key.id != accepted.key.id) {
                keys.push(accepted.key);
                row(
                    "signed by",
                    signer(accepted, inspection.claims[accepted.claim].time),
                );
            }
        }
        let absent = self
            .accepted
            .iter()
            .filter(|accepted| accepted.logged == Logged::No);
        let absent: Vec<_> = absent
            .map(|accepted| inspection.claims[accepted.claim].place.clone())
            .collect();
        for (label, names) in [
            ("not logged", &absent),
            ("unchecked", &inspection.unchecked),
            ("not signed", &inspection.uncovered),
        ] {
            if !names.is_empty() {
                row(label, list(names));
            }
        }
        text
    }

    pub fn json(&self) -> Value {
        let inspection = self.inspection.as_ref();
        let signatures = self
            .accepted
            .iter()
            .filter_map(|Accepted { claim, key, logged }| {
                let claim = &inspection?.claims[*claim];
                Some(json!({
                    "place": claim.place,
                    "key_id": key.id,
                    "fingerprint": key.fingerprint(),
                    "key_status": key.status.to_string(),
                    "claimed_at": claim.time,
                    "logged": (*logged != Logged::Unknown).then_some(*logged != Logged::No),
                    "logged_at": if let Logged::At(time) = logged { Some(time) } else { None },
                }))
            });
        json!({
            "file": *self.file,
            "line": self.line,
            "verdict": self.verdict(),
            "problems": self.problems.iter().map(|problem| &problem.message).collect::<Vec<_>>(),
            "kind": inspection.map(|inspection| inspection.kind.to_string()),
            "sha256": inspection.map(|inspection| inspection.digest),
            "pith_number": inspection.and_then(|inspection| inspection.pith_number.as_ref()),
            "signatures": signatures.collect::<Vec<_>>(),
            "unchecked": inspection.map_or(&[][..], |inspection| &inspection.unchecked),
            "not_signed": inspection.map_or(&[][..], |inspection| &inspection.uncovered),
        })
    }
}

fn signer(Accepted { key, logged, .. }: &Accepted, claimed: Option<Time>) -> String {
    let status = match key.status {
        Status::Revoked => ", now revoked",
        Status::Retired => ", now retired",
        _ => "",
    };
    let when = match (logged, claimed) {
        (Logged::At(time), _) => format!(", logged at {time}"),
        (_, Some(time)) => format!(", claimed at {time}"),
        (_, None) => String::new(),
    };
    format!("{} ({}){when}{status}", key.id, key.fingerprint())
}

fn list(names: &[String]) -> String {
    match names.split_at_checked(MAX_NAMES) {
        Some((shown, more)) if more.len() > 1 => {
            format!("{}, and {} more (see --json)", shown.join(", "), more.len())
        }
        _ => names.join(", "),
    }
}
