//! `signerctl canon` and `signerctl digest`.

use std::path::Path;

use pith_signer_core::document::{Kind, digest_of, pith_number};
use pith_signer_terminal::{self as terminal, Context, Exit, Result};
use serde_json::json;

use crate::{
    document::Document,
    documents::{Documents, raw_digest},
    output::Output,
    tally::Tally,
    values::Arrays,
};

/// One document is printed with no line feed, so that it can be hashed. In bulk, each has one.
pub fn canon(path: &Path) -> Result<Exit> {
    let mut documents = Documents::open_as(path, Arrays::Values)?;
    let mut tally = Tally::new();
    let mut printed = 0;
    while let Some(batch) = documents.next_batch()? {
        let mut lines = String::new();
        for document in batch {
            match document.parse() {
                Ok(canonical) if printed == 0 => lines = canonical.into_string(),
                Ok(canonical) => lines.extend(["\n", canonical.as_str()]),
                Err(failure) => {
                    tally.record(&documents.progress, &failure);
                    continue;
                }
            }
            printed += 1;
        }
        documents
            .progress
            .suspend(|| terminal::print_exact(&lines))?;
    }
    if printed > 1 || (printed == 1 && (tally.failed > 0 || terminal::is_interactive())) {
        terminal::print_exact("\n")?;
    }
    Ok(tally.exit)
}

pub fn digest(path: &Path, raw: bool, output: Output) -> Result<Exit> {
    if raw {
        let digest = raw_digest(path)?;
        return output
            .print(
                digest,
                json!({ "sha256": digest, "kind": null, "pith_number": null }),
            )
            .map(|()| Exit::Done);
    }
    let mut documents = Documents::open_as(path, Arrays::Values)?;
    let mut tally = Tally::new();
    while let Some(batch) = documents.next_batch()? {
        let mut lines = String::new();
        for document in batch {
            match digest_line(&document, output) {
                Ok(line) => lines.extend([&line, "\n"]),
                Err(failure) => tally.record(&documents.progress, &failure),
            }
        }
        documents
            .progress
            .suspend(|| terminal::print_lines(lines))?;
    }
    Ok(tally.exit)
}

fn digest_line(document: &Document, output: Output) -> Result<String> {
    let canonical = document.parse()?;
    let (digest, kind, number) = match canonical.root().object() {
        None => {
            if canonical.root().items().is_some() {
                terminal::note(format_args!(
                    "warning: {}: this is the digest of the whole list; for each item's, put one on each line",
                    document.place()
                ));
            }
            (canonical.root().digest(), None, None)
        }
        Some(object) => {
            let (kind, digest) = Kind::of(&object)
                .and_then(|kind| Ok((kind, digest_of(&object)?)))
                .or_exit(Exit::Refused, document.place())?;
            let record = object.object("canonical_record").unwrap_or(object);
            (
                digest,
                Some(kind.to_string()),
                pith_number(&record, digest).filter(|_| kind == Kind::Record),
            )
        }
    };
    Ok(if output.json {
        json!({ "sha256": digest, "kind": kind, "pith_number": number }).to_string()
    } else {
        digest.to_string()
    })
}
