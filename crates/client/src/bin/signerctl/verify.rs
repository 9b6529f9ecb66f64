//! `signerctl verify`, on every core.

use std::path::Path;

use pith_signer_audit::site::Site;
use pith_signer_core::{
    digest::Digest,
    document::{Claim, Inspection, inspect},
    history::{Key, KeyRing},
    trust::{Doubt, Trust},
};
use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Context, Exit, Result, fail};
use rayon::prelude::*;

use crate::{
    cli::Verify,
    documents::{Document, Documents, raw_digest},
    key_reading::{brought_up_to_date, read_trust},
    output::Output,
    prover::{Evidence, Prover},
    report::{Accepted, Logged, Report},
};

struct Verifier {
    trust: Trust,
    prover: Prover,
    raw: Option<Digest>,
}

pub fn run(arguments: &Verify, output: Output) -> Result<Exit> {
    let trust = read_trust(&arguments.keys, arguments.trust)?;
    if trust.history().is_none() && (arguments.log.is_some() || !arguments.proof.is_empty()) {
        fail!(
            Usage,
            "a proof is checked against the log's key, which a bare key entry lacks; give --keys the whole key document"
        );
    }
    let trust = match &arguments.log {
        Some(log) => brought_up_to_date(trust, &Site::at(log)?, arguments.trust),
        None => trust,
    };
    let raw = arguments.raw.as_deref().map(raw_digest).transpose()?;
    let verifier = Verifier {
        trust,
        prover: Prover::new(&arguments.proof, arguments.log.as_deref())?,
        raw,
    };
    let mut exit = Exit::Done;
    for path in &arguments.files {
        match verifier.file(path, output) {
            Ok(outcome) => exit = exit.and(outcome),
            Err(failure) => {
                terminal::note(format_args!("error: {failure}"));
                exit = exit.and(failure.exit);
                if failure.exit == Exit::Unreachable {
                    break;
                }
            }
        }
    }
    Ok(exit)
}

/// Parses a document, and checks all that needs no key.
pub fn inspect_document(document: &Document, keys: &KeyRing) -> Result<Inspection> {
    inspect(document.parse()?.root(), &|name| keys.named(name).is_some())
        .or_exit(Exit::Refused, document.place())
}

impl Verifier {
    /// One document gets a full report. In bulk, only those that need a look do, and then a count.
    fn file(&self, path: &Path, output: Output) -> Result<Exit> {
        let mut documents = Documents::open(path)?;
        let (mut exit, mut valid, mut total) = (Exit::Done, 0, 0);
        let (mut next, mut signers) = (documents.next_batch()?, Vec::new());
        while let Some(batch) = next {
            let (reports, following) = rayon::join(
                || {
                    batch
                        .par_iter()
                        .with_max_len(8)
                        .map(|document| self.report(document))
                        .collect::<Result<Vec<_>>>()
                },
                || documents.next_batch(),
            );
            next = following?;
            let (in_bulk, mut lines) = (
                total > 0 || batch.len() > 1 || next.is_some(),
                String::new(),
            );
            for report in reports? {
                let is_valid = report.exit() == Exit::Done;
                (exit, valid, total) = (
                    exit.and(report.exit()),
                    valid + u64::from(is_valid),
                    total + 1,
                );
                if output.json {
                    lines += &format!("{}\n", report.json());
                } else if !in_bulk
                    || !is_valid
                    || report
                        .accepted
                        .iter()
                        .any(|accepted| accepted.logged == Logged::No)
                {
                    lines += &format!("{}\n", report.text(in_bulk));
                }
                for accepted in report.accepted.iter().filter(|_| is_valid) {
                    if !signers.contains(&accepted.key.id.as_str()) {
                        signers.push(accepted.key.id.as_str());
                    }
                }
            }
            documents
                .progress
                .suspend(|| terminal::print_lines(lines))?;
        }
        drop(documents);
        if total > 1 && !output.json {
            let by = if signers.is_empty() {
                String::new()
            } else {
                format!(", signed by {}", signers.join(", "))
            };
            terminal::print(format_args!(
                "{}: {valid} of {total} documents are valid{by}",
                files::name(path)
            ))?;
        }
        Ok(exit)
    }

    /// Fails only if the log cannot be reached.
    fn report(&self, document: &Document) -> Result<Report<'_>> {
        let (file, line, raw_checked) = (document.file.clone(), document.line, self.raw.is_some());
        let mut report = Report {
            file,
            line,
            inspection: None,
            accepted: Vec::new(),
            problems: Vec::new(),
            raw_checked,
        };
        let is_ours = |name: &str| self.trust.keys().named(name).is_some();
        let inspection = match document.parse().and_then(|canonical| {
            inspect(canonical.root(), &is_ours)
                .map_err(|inconsistency| Exit::Refused.because(inconsistency))
        }) {
            Ok(inspection) => inspection,
            Err(failure) => {
                return Ok(Report {
                    problems: vec![failure],
                    ..report
                });
            }
        };
        for (position, claim) in inspection.claims.iter().enumerate() {
            match self.judge(claim) {
                Ok((key, logged)) => report.accepted.push(Accepted {
                    claim: position,
                    key,
                    logged,
                }),
                Err(failure) if failure.exit == Exit::Unreachable => return Err(failure),
                Err(failure) => report.problems.push(failure),
            }
        }
        // A receipt inside another signer's event says nothing of that event.
        if inspection.own_claim().is_none() {
            report.problems.push(
                Exit::Undecided
                    .because("its signer is not the registry, so its signature is unchecked"),
            );
        }
        if let Some(raw) = self.raw.filter(|raw| *raw != inspection.digest) {
            let what = format!(
                "the raw file's digest is {raw}, not the one that is signed; even a changed line ending changes it"
            );
            report.problems.push(Exit::Refused.because(what));
        }
        Ok(Report {
            inspection: Some(inspection),
            ..report
        })
    }

    fn judge(&self, claim: &Claim) -> Result<(&Key, Logged)> {
        let doubted = |doubt: Doubt| {
            if doubt.is_undecided() {
                Exit::Undecided
            } else {
                Exit::Refused
            }
            .because(format_args!("{} {doubt}", claim.place))
        };
        let key = self.trust.keys().signer_of(claim).map_err(doubted)?;
        let (proof, otherwise) = match self.prover.find(key, claim)? {
            Evidence::NotLogged if key.cutoff.is_some() => {
                return Err(doubted(Doubt::CutOff(key.id.clone())));
            }
            Evidence::NotLogged => (None, Logged::No),
            Evidence::NotAsked => (None, Logged::Unknown),
            Evidence::Proof(proof) => (Some(proof), Logged::Unknown),
        };
        Ok((
            key,
            self.trust
                .settle(key, claim, proof.as_deref())
                .map_err(doubted)?
                .map_or(otherwise, Logged::At),
        ))
    }
}
