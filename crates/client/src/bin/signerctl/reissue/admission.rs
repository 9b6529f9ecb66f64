//! Decides which documents may be reissued: only those that verify, with every signature in the log.

use std::path::{Path, PathBuf};

use pith_signer_core::{
    document::{Part, Survey},
    history::History,
    json::Ordered,
};
use pith_signer_terminal::{self as terminal, Context, Exit, Failure, Result, fail};
use pith_signer_verify::{Evidence, Policy, Problem, Trust, Verdict, Verifier};
use rayon::prelude::*;

use super::plan::Plan;
use crate::{cli::Connection, documents::Documents, report::exit_of, sources};

/// A file that cannot be read stops the run, since any other may refer to its events.
pub fn read(paths: &[PathBuf], plan: &Plan) -> Result<()> {
    for path in paths {
        let mut documents = Documents::open(path)?;
        while let Some(batch) = documents.next_batch()? {
            for document in &batch {
                plan.add(document, document.parse().and_then(|_| document.text()))?;
            }
        }
    }
    Ok(())
}

pub fn verifier(trust: &Trust, log: &Path, connection: &Connection) -> Result<Verifier> {
    let log = sources::site(log, connection)?.log()?;
    let evidence = Evidence::new().with_log(log);
    let policy = Policy::default().require_logged(true);
    let verifier = Verifier::new(trust.clone(), evidence, policy);
    // What is wrong with the log itself is in every verdict, and must not be held against the corpus.
    let verdict = verifier.verify("null");
    let mut problems = verdict.problems().iter();
    match problems.find(|problem| !matches!(problem, Problem::Inconsistent(_))) {
        Some(problem) if problem.is_outage() => Err(Exit::Unreachable.because(problem)),
        Some(problem) => Err(exit_of(problem.outcome()).because(format_args!(
            "the log cannot be used with the daemon's keys: {problem}; give --log this registry's site"
        ))),
        None => Ok(verifier),
    }
}

pub fn admit(verifier: &Verifier, history: &History, plan: &Plan) -> Result<()> {
    plan.start_over()?;
    let progress = terminal::progress(Some(plan.document_count()?));
    progress.set_message("verifying");
    let mut last = 0;
    loop {
        let group = plan.documents_after(last)?;
        if group.is_empty() {
            return plan.settle();
        }
        let documents = group.par_iter().with_max_len(8);
        let surveys = documents.map(|document| survey(&document.text, verifier, history));
        for (document, survey) in group.iter().zip(surveys.collect::<Vec<_>>()) {
            match survey {
                Err(failure) if failure.exit == Exit::Unreachable => return Err(failure),
                survey => plan.admit(document, survey)?,
            }
            last = document.name;
        }
        progress.set_position(last.unsigned_abs());
    }
}

fn survey(text: &str, verifier: &Verifier, history: &History) -> Result<Survey> {
    let verdict = verifier.verify(text);
    let Some(inspection) = verdict.inspection().filter(|_| verdict.is_valid()) else {
        let mut problems = verdict.problems().iter();
        if let Some(outage) = problems.find(|problem| problem.is_outage()) {
            fail!(
                Unreachable,
                "{outage}; run the same command again to resume"
            );
        }
        return Err(not_valid("it does not verify", &verdict));
    };
    let ordered = Ordered::parse(text).or_exit(Exit::Usage, "it cannot be read")?;
    let part = Part::of(ordered.root(), history.keys());
    let part = part.map_err(|obstacle| Exit::Refused.because(obstacle))?;
    Ok(part.survey(&inspection.claims, history.keys(), history.active()))
}

/// Gives the gravest problem, since a bundle may have one for each of thousands of signatures.
pub fn not_valid(subject: &str, verdict: &Verdict) -> Failure {
    let outcome = verdict.outcome();
    let mut problems = verdict.problems().iter();
    match problems.find(|problem| problem.outcome() == outcome) {
        Some(problem) => exit_of(outcome).because(format_args!("{subject}: {problem}")),
        None => Exit::Refused.because(subject),
    }
}
