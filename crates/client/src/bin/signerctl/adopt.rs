//! `signerctl log adopt`. The daemon skips what is logged already, so a run can be stopped and repeated.

use std::path::PathBuf;

use pith_signer_core::{
    attribution::{AttributionError, attribute},
    history::{Key, KeyRing, Status},
    text::count,
};
use pith_signer_files as files;
use pith_signer_proto::{AdoptSignaturesRequest, EarlierSignature, MAX_BATCH_ITEMS};
use pith_signer_terminal::{self as terminal, Exit, Result, fail};
use rayon::prelude::*;
use serde_json::json;

use crate::{
    cli::Connection, daemon::Daemon, document::Document, documents::Documents, output::Output,
    sources::daemon_trust, tally::Tally,
};

pub fn run(connection: &Connection, paths: &[PathBuf], yes: bool, output: Output) -> Result<Exit> {
    let daemon = Daemon::connect(connection)?;
    let trust = daemon_trust(&daemon)?;
    let keys = trust.published().keys();
    let Some(key) = keys.with_status(Status::Active).filter(|key| key.imported) else {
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

    let mut tally = Tally::new();
    let mut adopted = 0;
    let mut already_logged = 0;
    let mut by_others = 0;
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
            let found = batch
                .par_iter()
                .map(|document| signatures_in(document, keys, key));
            for found in found.collect::<Vec<_>>() {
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
                adopted += done.adopted;
                already_logged += done.already_logged;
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
    let inspection = document.inspect(keys)?;
    let mut ours = Vec::new();
    for claim in &inspection.claims {
        match attribute(keys, claim) {
            // The key is the active one, so it is not revoked.
            Ok(attribution) if attribution.signature().key().id == key.id => {
                ours.push(EarlierSignature {
                    sha256: claim.digest.0.into(),
                    signature: claim.signature.0.into(),
                });
            }
            Ok(_) | Err(AttributionError::UnknownKey { .. }) => {}
            Err(error) => fail!(Refused, "{}: {} {error}", document.place(), claim.place),
        }
    }
    let others = inspection.claims.len() - ours.len() + inspection.unchecked.len();
    Ok((ours, others))
}
