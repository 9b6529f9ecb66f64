//! `signerctl evidence`: gathers what is needed to check one document with the registry gone.

use std::path::Path;

use pith_signer_audit::PublishedLog;
use pith_signer_core::{evidence_file::Contents, freshness::Freshness, pin::Pin, text::count};
use pith_signer_files::{self as files, Readers};
use pith_signer_terminal::{self as terminal, Exit, Result, fail};
use pith_signer_verify::{AnchorClaim, Evidence, EvidenceFile, Verdict, Witnesses, log::Log};
use serde_json::json;

use crate::{
    cli::{self, Connection},
    document::Document,
    documents::Documents,
    log_proof::logged_proofs,
    output::Output,
    report::Report,
    sources,
};

pub fn run(connection: &Connection, arguments: &cli::Evidence, output: Output) -> Result<()> {
    let witnesses = sources::witnesses(arguments.policy.as_deref())?;
    let document = only_document(&arguments.file)?;
    let log = sources::site(&arguments.log, connection)?.log()?;
    let (contents, cosigned) = gather(&document, &log, witnesses.as_ref())?;
    let text = contents.write();
    let pin = log.history().pin();
    let report = Report::new(&document, check(&text, Pin::Statement(pin), witnesses));
    if report.exit() != Exit::Done {
        let found = report.text(false, false);
        return Err(report.exit().because(format_args!(
            "nothing was written, as the evidence would not verify.\n{found}"
        )));
    }
    if text.len() > files::MAX_FILE_BYTES {
        fail!(
            Refused,
            "nothing was written, as the evidence would be larger than the 128 MiB that can be read; keep the document with a mirror instead"
        );
    }
    files::create(&arguments.out, text.as_bytes(), Readers::Everyone)?;

    let signatures = report.signatures();
    let in_bitcoin = signatures.iter().filter(|signature| {
        let mut claims = signature.anchors().iter();
        claims.any(|claim| matches!(claim, AnchorClaim::Block { .. }))
    });
    let in_bitcoin = in_bitcoin.count();
    let pending = contents.anchors.len() - in_bitcoin.min(contents.anchors.len());
    let name = files::output_name(&arguments.out);
    output.beside(&arguments.out).print(
        format_args!(
            "{name}: {}, {cosigned} cosigned, {in_bitcoin} anchored in Bitcoin\n  pin  {pin}",
            count(signatures.len() as u64, "signature")
        ),
        json!({ "signatures": signatures.len(), "cosigned": cosigned, "anchored": in_bitcoin, "pin": pin }),
    )?;
    if pending > 0 {
        terminal::note(
            "warning: Bitcoin does not have every anchor yet. Make the file again in some hours.",
        );
    }
    Ok(())
}

fn only_document(path: &Path) -> Result<Document> {
    let mut documents = Documents::open(path)?;
    let mut batch = documents.next_batch()?.unwrap_or_default();
    match (
        batch.pop(),
        batch.is_empty() && documents.next_batch()?.is_none(),
    ) {
        (Some(document), true) if EvidenceFile::recognise(document.text()?).is_some() => fail!(
            Usage,
            "{} is an evidence file already; take its document out with `jq -r .document`",
            files::name(path)
        ),
        (Some(document), true) => Ok(document),
        _ => fail!(
            Usage,
            "{} holds several documents, and an evidence file is for one; split it, or keep it with a mirror",
            files::name(path)
        ),
    }
}

/// With how many signatures have a cosigned proof.
fn gather(
    document: &Document,
    log: &PublishedLog,
    witnesses: Option<&Witnesses>,
) -> Result<(Contents, usize)> {
    let note = log.freshness().and_then(|note| note.parse().ok());
    let mut contents = Contents {
        document: document.text()?.into(),
        key_document: log.key_document().text().into(),
        proofs: Vec::new(),
        anchors: Vec::new(),
        freshness: Freshness::newest(note, log.history()).map(|note| note.to_string()),
    };
    let mut with_cosignatures = 0;
    for logged in logged_proofs(document, log)?? {
        let cosigned = log.cosigned_proofs(&logged, witnesses.map(Witnesses::policy))?;
        with_cosignatures += usize::from(!cosigned.is_empty());
        contents.anchors.extend(log.anchor(&logged)?);
        contents.proofs.push(logged);
        contents.proofs.extend(cosigned);
    }
    Ok((contents, with_cosignatures))
}

/// As its reader will.
fn check(text: &str, pin: Pin, witnesses: Option<Witnesses>) -> Verdict {
    let file = EvidenceFile::recognise(text).expect("it was written as one");
    file.verify_from_pin(pin, Evidence::new(), sources::policy(true, witnesses))
}
