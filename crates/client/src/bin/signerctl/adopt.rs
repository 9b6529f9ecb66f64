//! `signerctl log adopt`. The daemon skips what is logged already, so a run can be stopped and repeated.

use std::path::PathBuf;

use pith_signer_core::{
    document::Claim,
    history::{Key, KeyRing, Status},
    text::count,
    trust::Doubt,
};
use pith_signer_files as files;
use pith_signer_proto::{AdoptSignaturesRequest, EarlierSignature, MAX_BATCH_ITEMS};
use pith_signer_terminal::{self as terminal, Exit, Result, fail};
use rayon::prelude::*;
use serde_json::json;

use crate::{
    cli::Connection,
    daemon::Daemon,
    documents::{Document, Documents, Tally},
    key_reading::daemon_trust,
    output::Output,
    verify::inspect_document,
};

pub fn run(connection: &Connection, paths: &[PathBuf], yes: bool, output: Output) -> Result<Exit> {
    let daemon = Daemon::connect(connection)?;
    let trust = daemon_trust(&daemon)?;
    let Some(key) = trust
        .keys()
        .with_status(Status::Active)
        .filter(|key| key.imported)
    else {
        fail!(
            Refused,
            "adoption is open only while an imported key is active, and the active key was made by the daemon"
        );
    };
    terminal::note(format_args!(
        "Every signature by {} in these files goes into the public log for good, and survives a revocation.\n\
         Adopt only copies that you trust.",
        key.id
    ));
    if !yes && paths.iter().any(|path| files::is_standard_stream(path)) {
        fail!(
            Usage,
            "stdin holds the documents, so there is nobody to ask; add --yes to go ahead"
        );
    }
    terminal::confirm("Adopt them?", yes)?;

    let (mut tally, mut adopted, mut already_logged, mut by_others) = (Tally::new(), 0, 0, 0);
    for path in paths {
        let mut documents = match Documents::open(path) {
            Ok(documents) => documents,
            Err(failure) => {
                tally.record(&indicatif::ProgressBar::hidden(), &failure);
                continue;
            }
        };
        while let Some(batch) = documents.next_batch()? {
            let mut signatures = Vec::new();
            for found in batch
                .par_iter()
                .map(|document| signatures_in(document, trust.keys(), key))
                .collect::<Vec<_>>()
            {
                match found {
                    Ok((ours, others)) => {
                        signatures.extend(ours);
                        by_others += others;
                    }
                    Err(failure) => tally.record(&documents.progress, &failure),
                }
            }
            for signatures in signatures.chunks(MAX_BATCH_ITEMS) {
                let request = AdoptSignaturesRequest {
                    signatures: signatures.into(),
                };
                let done = daemon.admin(request, async |mut admin, request| {
                    admin.adopt_signatures(request).await
                })?;
                (adopted, already_logged) =
                    (adopted + done.adopted, already_logged + done.already_logged);
            }
        }
    }
    output.print(
        format_args!(
            "adopted {}; {already_logged} already logged, {by_others} by other keys, {} refused",
            count(adopted, "signature"),
            count(tally.failed, "document")
        ),
        json!({ "adopted": adopted, "already_logged": already_logged, "by_other_keys": by_others, "refused_documents": tally.failed }),
    )?;
    Ok(tally.exit)
}

/// The signatures by `key`, and how many are by others. One that is bad refuses the whole document.
fn signatures_in(
    document: &Document,
    keys: &KeyRing,
    key: &Key,
) -> Result<(Vec<EarlierSignature>, usize)> {
    let inspection = inspect_document(document, keys)?;
    let mut ours = Vec::new();
    for claim @ Claim {
        digest,
        signature,
        place,
        ..
    } in &inspection.claims
    {
        match keys.signer_of(claim) {
            Ok(signer) if signer.id == key.id => ours.push(EarlierSignature {
                sha256: digest.0.into(),
                signature: signature.0.into(),
            }),
            Ok(_) | Err(Doubt::UnknownKey(_)) => {}
            Err(doubt) => fail!(Refused, "{}: {place} {doubt}", document.place()),
        }
    }
    let others = inspection.claims.len() - ours.len() + inspection.unchecked.len();
    Ok((ours, others))
}
