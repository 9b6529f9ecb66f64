//! `signerctl log proof`.

use std::path::{Path, PathBuf};

use pith_signer_audit::PublishedLog;
use pith_signer_core::{attribution::attribute, digest::Digest, json::Canonical, log::Proof};
use pith_signer_terminal::{self as terminal, Context, Exit, Result, fail};
use pith_signer_verify::{
    SignatureProblem, Witnesses,
    log::{Answer, Log},
};
use rayon::prelude::*;
use serde_json::json;

use crate::{
    cli::{self, Connection},
    daemon::Daemon,
    document::Document,
    documents::Documents,
    output::Output,
    sources,
    tally::Tally,
};

pub fn run(connection: &Connection, arguments: &cli::Proof, output: Output) -> Result<Exit> {
    let witnesses = sources::witnesses(arguments.policy.as_deref())?;
    let open_log = || -> Result<PublishedLog> {
        let location = match &arguments.log {
            Some(location) => location.clone(),
            None => published_log(connection)?,
        };
        Ok(sources::site(&location, connection)?.log()?)
    };
    let path = arguments.file.clone().unwrap_or_default();
    if let Some(digest) = arguments.digest.or_else(|| as_digest(&path)) {
        let log = open_log()?;
        let subject = digest.to_string();
        let proof = found(log.find_by_any_key(digest)?, &subject)?;
        let proofs = with_cosigned(vec![*proof], &log, witnesses.as_ref(), &subject)??;
        terminal::print_lines(render(&proofs, output))?;
        return Ok(Exit::Done);
    }

    let mut documents = Documents::open(&path)?;
    let log = open_log()?;
    let mut tally = Tally::new();
    while let Some(batch) = documents.next_batch()? {
        let answers = batch
            .par_iter()
            .map(|document| proofs_of(document, &log, witnesses.as_ref()));
        let mut lines = String::new();
        for answer in answers.collect::<Result<Vec<_>>>()? {
            match answer {
                Ok(proofs) => lines += &render(&proofs, output),
                Err(failure) => tally.record(&documents.progress, &failure),
            }
        }
        documents
            .progress
            .suspend(|| terminal::print_lines(lines))?;
    }
    Ok(tally.exit)
}

/// A file of that name comes first.
fn as_digest(argument: &Path) -> Option<Digest> {
    argument
        .to_str()?
        .parse()
        .ok()
        .filter(|_| !argument.exists())
}

fn published_log(connection: &Connection) -> Result<PathBuf> {
    let text = Daemon::connect(connection)?.key_document()?;
    let canonical = Canonical::parse(&text).or_exit(Exit::Refused, "the key document")?;
    let log = canonical
        .root()
        .object()
        .and_then(|document| document.object("log"));
    match log.and_then(|log| log.text("url")) {
        Some(url) => Ok(url.into_owned().into()),
        None => fail!(Usage, "the key document names no log; give --log"),
    }
}

/// The outer failure is the log's, and ends the run. The inner one is this document's alone.
type Proofs = Result<Result<Vec<Proof>>>;

fn proofs_of(document: &Document, log: &PublishedLog, witnesses: Option<&Witnesses>) -> Proofs {
    match logged_proofs(document, log)? {
        Ok(logged) => with_cosigned(logged, log, witnesses, &document.place()),
        Err(failure) => Ok(Err(failure)),
    }
}

/// One for each signature.
pub fn logged_proofs(document: &Document, log: &PublishedLog) -> Proofs {
    let keys = log.history().keys();
    let inspection = match document.inspect(keys) {
        Ok(inspection) => inspection,
        Err(failure) => return Ok(Err(failure)),
    };
    let mut proofs = Vec::new();
    for claim in &inspection.claims {
        let Ok(attribution) = attribute(keys, claim) else {
            continue;
        };
        let answer = log.find_by_key(attribution.signature().key(), claim.digest)?;
        match found(answer, &format!("{}: {}", document.place(), claim.place)) {
            Ok(proof) => proofs.push(*proof),
            Err(failure) => return Ok(Err(failure)),
        }
    }
    if proofs.is_empty() {
        let place = document.place();
        let message = format!(
            "{place}: it has no good signature by this registry; `signerctl verify` says why"
        );
        return Ok(Err(Exit::Refused.because(message)));
    }
    Ok(Ok(proofs))
}

/// Under a policy, each proof is followed by a cosigned one of the same entry.
fn with_cosigned(
    logged: Vec<Proof>,
    log: &PublishedLog,
    witnesses: Option<&Witnesses>,
    subject: &str,
) -> Proofs {
    let policy = witnesses.map(Witnesses::policy);
    if policy.is_none_or(|policy| !policy.needs_cosignatures()) {
        return Ok(Ok(logged));
    }
    let mut proofs = Vec::new();
    for proof in logged {
        let cosigned = log.cosigned_proofs(&proof, policy)?;
        if cosigned.is_empty() {
            let message = format!("{subject} {}", SignatureProblem::NotWitnessed);
            return Ok(Err(Exit::Undecided.because(message)));
        }
        proofs.push(proof);
        proofs.extend(cosigned);
    }
    Ok(Ok(proofs))
}

fn found(answer: Answer, subject: &str) -> Result<Box<Proof>> {
    match answer {
        Answer::Found(proof) => Ok(proof),
        Answer::NotLogged => fail!(
            Refused,
            "{subject} is not in the log, or only after its key's cut-off"
        ),
        Answer::NotInCopy { last_entry_at } => fail!(
            Undecided,
            "{subject} is not in this copy of the log, which ends at {last_entry_at}, or only after its key's cut-off"
        ),
    }
}

fn render(proofs: &[Proof], output: Output) -> String {
    proofs
        .iter()
        .map(|proof| render_one(proof, output))
        .collect()
}

fn render_one(proof: &Proof, output: Output) -> String {
    let text = proof.to_string();
    if !output.json {
        return text;
    }
    let json = json!({ "sha256": proof.entry.digest, "log_index": proof.index, "proof": text });
    format!("{json}\n")
}
