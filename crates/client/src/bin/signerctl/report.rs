//! The verdict on one document, for a glance or for a script.

use std::sync::Arc;

use pith_signer_core::{
    attribution::AttributionError,
    document::{Inspection, Kind},
    text::count,
};
use pith_signer_terminal::{Exit, Failure};
use pith_signer_verify::{
    Outcome, PinError, Problem, Signature, SignatureProblem, Verdict, Warning,
};
use serde_json::{Value, json};

use crate::document::Document;

/// Names in a list, before it ends with how many more there are.
const MAX_NAMES: usize = 12;

pub struct Report {
    file: Arc<str>,
    line: usize,
    /// `None` if the document is not even text.
    verdict: Option<Verdict>,
    /// In words, each with its remedy on the command line.
    problems: Vec<String>,
}

impl Report {
    pub fn new(document: &Document, verdict: Verdict) -> Self {
        let problems = verdict
            .problems()
            .iter()
            .map(|problem| explain(problem, document));
        Self {
            file: document.file.clone(),
            line: document.line,
            problems: problems.collect(),
            verdict: Some(verdict),
        }
    }

    pub fn unreadable(document: &Document, failure: &Failure) -> Self {
        Self {
            file: document.file.clone(),
            line: document.line,
            verdict: None,
            problems: vec![failure.to_string()],
        }
    }

    pub fn verdict(&self) -> Option<&Verdict> {
        self.verdict.as_ref()
    }

    fn outcome(&self) -> Outcome {
        self.verdict().map_or(Outcome::Unreadable, Verdict::outcome)
    }

    pub fn exit(&self) -> Exit {
        exit_of(self.outcome())
    }

    pub fn signatures(&self) -> &[Signature] {
        self.verdict().map_or(&[], Verdict::signatures)
    }

    pub fn not_logged(&self) -> impl Iterator<Item = &Signature> {
        self.signatures()
            .iter()
            .filter(|signature| signature.logged() == Some(false))
    }

    pub fn needs_a_look(&self) -> bool {
        self.outcome() != Outcome::Valid || self.not_logged().next().is_some()
    }

    /// In bulk, the line's number follows the file's name.
    pub fn text(&self, in_bulk: bool, raw_checked: bool) -> String {
        let place = if in_bulk {
            format!("{}:{}", self.file, self.line)
        } else {
            self.file.to_string()
        };
        let word = match self.outcome() {
            Outcome::Valid => self.outcome().to_string(),
            other => other.to_string().to_uppercase(),
        };
        let mut text = format!("{place}: {word}");
        let inspection = self.verdict().and_then(Verdict::inspection);
        if let Some(Inspection {
            kind,
            digest,
            pith_number,
            ..
        }) = inspection
        {
            let name = pith_number.clone().unwrap_or_else(|| digest.to_string());
            text += &format!(" {kind} {name}");
        }
        let rows = match inspection {
            Some(inspection) if self.problems.is_empty() => {
                self.valid_rows(inspection, raw_checked)
            }
            _ => self
                .problems
                .iter()
                .take(MAX_NAMES)
                .map(|problem| ("because", problem.clone()))
                .collect(),
        };
        for (label, value) in rows {
            text += &format!("\n  {label:10} {value}");
        }
        text
    }

    fn valid_rows(
        &self,
        inspection: &Inspection,
        raw_checked: bool,
    ) -> Vec<(&'static str, String)> {
        let content = match inspection.kind {
            Kind::Record => "the record's digest",
            Kind::Event => "the event's digest and id",
            Kind::Bundle => "every digest and event id, the state's hash",
            Kind::Receipt | Kind::Signature if raw_checked => "the raw file's digest",
            Kind::Receipt | Kind::Signature => "but not what the digest is of (give --raw FILE)",
            Kind::IntegrityEvent => "the payload's digest",
        };
        let mut checked = format!(
            "{}, {content}",
            count(self.signatures().len() as u64, "signature")
        );
        if inspection.pith_number.is_some() {
            checked += ", the Pith number";
        }
        let mut rows = vec![("checked", checked)];

        let mut keys = Vec::new();
        for signature in self.signatures() {
            if !keys.contains(&signature.key_id()) {
                keys.push(signature.key_id());
                rows.push(("signed by", signer(signature)));
            }
        }
        rows.extend(self.witnessed_row());
        rows.extend(self.anchor_rows());
        let not_logged: Vec<_> = self
            .not_logged()
            .map(|signature| signature.place().into())
            .collect();
        let lists = [
            ("not logged", &not_logged),
            ("unchecked", &inspection.unchecked),
            ("not signed", &inspection.uncovered),
        ];
        for (label, names) in lists {
            if !names.is_empty() {
                rows.push((label, list(names)));
            }
        }
        rows
    }

    /// The document is whole only once its last signature is.
    fn witnessed_row(&self) -> Option<(&'static str, String)> {
        let times = self.signatures().iter().filter_map(Signature::witnessed_at);
        let time = times.max()?;
        Some(("witnessed", format!("by the policy's quorum, at {time}")))
    }

    fn anchor_rows(&self) -> Vec<(&'static str, String)> {
        let mut claims = Vec::new();
        for claim in self.signatures().iter().flat_map(Signature::anchors) {
            let row = ("anchor", format!("claims {claim}; not verified"));
            if !claims.contains(&row) && claims.len() < MAX_NAMES {
                claims.push(row);
            }
        }
        claims
    }

    pub fn json(&self, in_bulk: bool) -> Value {
        let verdict = self.verdict();
        // In bulk, most proofs are for the other documents.
        let is_own = |warning: &&Warning| {
            !in_bulk
                || !matches!(
                    warning,
                    Warning::UnrelatedProofs { .. } | Warning::UnrelatedAnchor { .. }
                )
        };
        let warnings = verdict
            .map_or(&[][..], Verdict::warnings)
            .iter()
            .filter(is_own);
        json!({
            "file": *self.file,
            "line": self.line,
            "verdict": self.outcome().to_string(),
            "problems": self.problems,
            "warnings": warnings.map(Warning::to_string).collect::<Vec<_>>(),
            "kind": verdict.and_then(Verdict::kind),
            "sha256": verdict.and_then(Verdict::sha256),
            "pith_number": verdict.and_then(Verdict::pith_number),
            "signatures": self.signatures(),
            "unchecked": verdict.map_or(&[][..], Verdict::unchecked),
            "not_signed": verdict.map_or(&[][..], Verdict::not_signed),
        })
    }
}

fn explain(problem: &Problem, document: &Document) -> String {
    match problem {
        Problem::Unreadable(error) => document.unreadable(error).to_string(),
        Problem::Signature {
            problem:
                SignatureProblem::NeedsProof { .. }
                | SignatureProblem::NotShownLogged
                | SignatureProblem::Attribution(AttributionError::Anonymous),
            ..
        } => format!("{problem}; add --log or --proof"),
        Problem::Pin(PinError::Absent(_)) => format!("{problem}; for an older file, give --keys"),
        _ => problem.to_string(),
    }
}

fn signer(signature: &Signature) -> String {
    let mut text = format!("{} ({})", signature.key_id(), signature.fingerprint());
    match (signature.logged_at(), signature.claimed_at()) {
        (Some(time), _) => text += &format!(", logged at {time}"),
        (None, Some(time)) => text += &format!(", claimed at {time}"),
        (None, None) => {}
    }
    if let status @ ("revoked" | "retired") = signature.key_status().as_str() {
        text += &format!(", now {status}");
    }
    text
}

fn list(names: &[String]) -> String {
    match names.split_at_checked(MAX_NAMES) {
        Some((shown, more)) if more.len() > 1 => {
            format!("{}, and {} more (see --json)", shown.join(", "), more.len())
        }
        _ => names.join(", "),
    }
}

pub fn exit_of(outcome: Outcome) -> Exit {
    match outcome {
        Outcome::Valid => Exit::Done,
        Outcome::NotValid => Exit::Refused,
        Outcome::Unreadable => Exit::Usage,
        Outcome::Undecided => Exit::Undecided,
    }
}
