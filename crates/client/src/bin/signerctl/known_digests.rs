//! Reads a builder's own record of what it had signed: its documents, or their digests.
//!
//! What this misses is taken for a thief's, so anything that cannot be read stops it.

use std::path::Path;

use pith_signer_core::{digest::Digest, history::KeyRing};
use pith_signer_files as files;
use pith_signer_terminal::{Context, Exit, Result, fail};

use crate::{document::Document, documents::Documents};

pub fn read(path: &Path, keys: &KeyRing, mut found: impl FnMut(Digest)) -> Result<()> {
    let mut documents = Documents::open(path)?;
    while let Some(batch) = documents.next_batch()? {
        for document in &batch {
            let digests = if document.text()?.trim_start().starts_with('{') {
                in_document(document, keys)
            } else {
                in_lines(document)
            };
            let subject = format!(
                "nothing was retracted, as {} cannot be read",
                files::name(path)
            );
            digests
                .or_exit(Exit::Usage, subject)?
                .into_iter()
                .for_each(&mut found);
        }
    }
    Ok(())
}

/// Any object has a digest, so one that is not signed could be a wrapper whose contents would be missed.
fn in_document(document: &Document, keys: &KeyRing) -> Result<Vec<Digest>> {
    match document.inspect(keys) {
        Ok(inspection) => Ok(inspection.claims.iter().map(|claim| claim.digest).collect()),
        Err(failure) => fail!(
            Usage,
            "{failure}; give each document as it was signed, or what `signerctl digest` prints for records"
        ),
    }
}

/// Each line starts with a digest, which may be in quotes. More may follow, or a file's name as
/// `sha256sum` writes it.
fn in_lines(document: &Document) -> Result<Vec<Digest>> {
    let mut digests = Vec::new();
    for (line, number) in document.text()?.lines().zip(document.line..) {
        let words = line.split_whitespace();
        let mut parsed = words.map(|word| word.trim_matches(['"', ',']).parse::<Digest>());
        if let Some(first) = parsed.next() {
            let place = format!("line {number} of a list of digests is not a digest");
            digests.push(first.or_exit(Exit::Usage, place)?);
            digests.extend(parsed.flatten());
        }
    }
    Ok(digests)
}
