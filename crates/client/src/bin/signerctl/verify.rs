//! `signerctl verify`, on every core. The verdict itself is `pith-signer-verify`'s.

use std::{path::Path, time::SystemTime};

use pith_signer_audit as audit;
use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Context, Exit, Failure, Result, fail};
use pith_signer_verify::{Evidence, EvidenceFile, Outcome, Pin, Policy, Trust, Verdict, Verifier};
use rayon::prelude::*;

use crate::{
    cli::{Connection, Verify},
    document::Document,
    documents::{Documents, raw_digest},
    freshness,
    output::Output,
    report::Report,
    sources,
    summary::{EvidenceNotes, Summary},
};

struct Run {
    /// From `--keys`, which only evidence files can do without. The verifier may have the log's keys in
    /// their place, and an evidence file's come before those.
    keys: Option<(Trust, Verifier)>,
    pin: Option<Pin>,
    evidence: Evidence,
    policy: Policy,
    notes: EvidenceNotes,
    raw_checked: bool,
    output: Output,
}

pub fn run(connection: &Connection, arguments: &Verify, output: Output) -> Result<Exit> {
    let mut run = Run::prepare(connection, arguments, output)?;
    let mut exit = Exit::Done;
    for path in &arguments.files {
        match run.file(path) {
            Ok(outcome) => exit = exit.and(outcome),
            Err(failure) => {
                terminal::note(format_args!("error: {failure}"));
                exit = exit.and(failure.exit);
                if failure.exit == Exit::Unreachable {
                    return Ok(exit);
                }
            }
        }
    }
    run.notes.print();
    Ok(exit)
}

impl Run {
    fn prepare(connection: &Connection, arguments: &Verify, output: Output) -> Result<Self> {
        let read = |keys| sources::pinned(sources::trust(keys, connection)?, arguments.trust);
        let trust = arguments.keys.as_deref().map(read).transpose()?;
        let is_bare = |trust: &Trust| trust.published().history().is_none();
        let has_proofs = arguments.log.is_some() || !arguments.proof.is_empty();
        if has_proofs && trust.as_ref().is_some_and(is_bare) {
            fail!(
                Usage,
                "a proof is checked against the log's key, which a bare key entry lacks; give --keys the whole key document"
            );
        }
        let witnesses = sources::witnesses(arguments.policy.as_deref())?;
        let mut policy = sources::policy(arguments.require_logged, witnesses);
        let (evidence, notes) = read_evidence(connection, arguments)?;
        if let Some(limit) = arguments.max_age {
            policy = policy.max_age(limit, SystemTime::now());
        }
        let keys = trust.map(|saved| {
            let verifier = Verifier::new(saved.clone(), evidence.clone(), policy.clone());
            if let Some(in_use) = verifier.trust().published().history() {
                sources::warn_if_behind(saved.published(), in_use);
            }
            (saved, verifier)
        });
        Ok(Self {
            keys,
            pin: arguments.trust,
            evidence,
            policy,
            notes,
            raw_checked: arguments.raw.is_some(),
            output,
        })
    }

    /// One document gets a full report. In bulk, only those that need a look do, and then a count.
    fn file(&mut self, path: &Path) -> Result<Exit> {
        let mut documents = Documents::open(path)?;
        let mut summary = Summary::new();
        let mut next = documents.next_batch()?;
        while let Some(batch) = next {
            let (reports, following) =
                rayon::join(|| self.reports(&batch), || documents.next_batch());
            next = following?;
            let in_bulk = summary.total > 0 || batch.len() > 1 || next.is_some();
            let mut lines = String::new();
            for report in reports? {
                summary.add(&report);
                self.notes.add_report(&report);
                if self.output.json {
                    lines += &format!("{}\n", report.json(in_bulk));
                } else if !in_bulk || report.needs_a_look() {
                    lines += &format!("{}\n", report.text(in_bulk, self.raw_checked));
                }
            }
            documents
                .progress
                .suspend(|| terminal::print_lines(lines))?;
        }
        drop(documents);
        summary.print(path, self.output)?;
        Ok(summary.exit)
    }

    /// Fails only if the log cannot be reached.
    fn reports(&self, batch: &[Document]) -> Result<Vec<Report>> {
        let documents = batch.par_iter().with_max_len(8);
        documents.map(|document| self.report(document)).collect()
    }

    fn report(&self, document: &Document) -> Result<Report> {
        let verdict = match self.verdict(document) {
            Ok(verdict) => verdict,
            Err(failure) => return Ok(Report::unreadable(document, &failure)),
        };
        match verdict
            .problems()
            .iter()
            .find(|problem| problem.is_outage())
        {
            Some(outage) if verdict.outcome() != Outcome::NotValid => {
                Err(Exit::Unreachable.because(outage))
            }
            _ => Ok(Report::new(document, verdict)),
        }
    }

    fn verdict(&self, document: &Document) -> Result<Verdict> {
        let text = document.text()?;
        let evidence = || self.evidence.clone();
        let policy = || self.policy.clone();
        match (EvidenceFile::recognise(text), &self.keys, self.pin) {
            (None, Some((_, verifier)), _) => Ok(verifier.verify(text)),
            (Some(file), Some((saved, _)), _) => {
                Ok(file.verify(saved.clone(), evidence(), policy()))
            }
            (Some(file), None, Some(pin)) => Ok(file.verify_from_pin(pin, evidence(), policy())),
            _ => {
                document.parse()?;
                fail!(Usage, "it is not an evidence file, so it needs --keys")
            }
        }
    }
}

fn read_evidence(connection: &Connection, arguments: &Verify) -> Result<(Evidence, EvidenceNotes)> {
    let mut evidence = Evidence::new();
    let mut notes = EvidenceNotes::default();
    for path in &arguments.proof {
        let added = evidence.with_proofs(&files::read_text(path)?);
        evidence = added.or_exit(Exit::Usage, files::name(path))?;
        notes.add_file(path, evidence.proof_count());
    }
    for path in &arguments.anchor {
        let added = evidence.with_anchor(&files::read_bytes(path)?);
        evidence = added.or_exit(Exit::Usage, files::name(path))?;
        notes.add_anchor(path);
    }
    if let Some(keys) = arguments
        .keys
        .as_ref()
        .filter(|_| arguments.max_age.is_some())
        && let Some(note) = freshness::of_keys(keys, connection)?
    {
        evidence = evidence.with_freshness(&note);
    }
    if let Some(path) = &arguments.raw {
        evidence = evidence.with_content_digest(raw_digest(path)?.0);
    }
    if let Some(location) = &arguments.log {
        let log = sources::site(location, connection)?.log();
        evidence = evidence.with_log(log.map_err(unusable_log)?);
    }
    Ok((evidence, notes))
}

/// A log that cannot be read says nothing of any document, and `--keys` alone must not decide.
fn unusable_log(error: audit::Error) -> Failure {
    let exit = match &error {
        audit::Error::Outage(_) => Exit::Unreachable,
        audit::Error::Misbehaviour(misbehaviour) if misbehaviour.is_fork() => Exit::Refused,
        _ => Exit::Undecided,
    };
    exit.because(format_args!(
        "nothing was verified, as the log cannot be used: {error}"
    ))
}
