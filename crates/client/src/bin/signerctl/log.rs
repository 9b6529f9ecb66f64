//! `signerctl log audit`, `proof` and `list`.

use data_encoding::{BASE64, HEXLOWER};
use pith_signer_audit::{
    audit::{self, Archive, NoArchive},
    mirror::Mirror,
    site::{Lookup, Site},
};
use pith_signer_core::{history::KeyRing, json::Canonical, log::Proof, text::count, trust::Trust};
use pith_signer_proto::ListEntriesRequest;
use pith_signer_terminal::{self as terminal, Context, Exit, Result, fail};
use serde_json::json;

use crate::{
    cli::{self, Connection},
    daemon::Daemon,
    documents::{Document, Documents, Tally},
    key_reading::{check_follows, read_trust, unpinned, warn_if_behind},
    output::{Output, given},
    verify::inspect_document,
};

pub fn audit(arguments: &cli::Audit, output: Output) -> Result<()> {
    let (site, saved) = (
        Site::at(&arguments.log)?,
        arguments
            .keys
            .as_deref()
            .map(|keys| read_trust(keys, None))
            .transpose()?,
    );
    if saved.is_none() && arguments.trust.is_none() {
        site.require_authentic()?;
    }
    let published = site.published()?;
    let (history, head) = (&published.history, published.checkpoint.head());
    arguments
        .trust
        .map_or(Ok(()), |pin| pin.check(history))
        .map_err(unpinned)?;
    let mut mirror = arguments.mirror.as_deref().map(Mirror::open).transpose()?;
    let before = mirror.as_ref().map_or(0, |mirror| mirror.held().head.size);
    // The mirror looks first, so that it keeps the evidence of a fork that --keys would also refuse.
    mirror
        .as_mut()
        .map_or(Ok(()), |mirror| mirror.check_extended(&site, &published))?;
    let subject = format!("the key document at {site} does not extend --keys");
    if let Some(saved) = &saved {
        check_follows(saved, history).or_exit(Exit::Refused, subject)?;
        warn_if_behind(saved, history);
    }
    match &mut mirror {
        Some(mirror) => mirror.update(&site, &published)?,
        None => audit::run(&site, &published, &mut NoArchive)?,
    }
    let new = head.size - before;
    output.print(
        format_args!(
            "{}: the log is sound\n  checked  {}{}, {}, {}\n  root     {}\n  pin      {}",
            history.origin(),
            count(head.size, "entry"),
            if before > 0 { format!(" ({new} new)") } else { String::new() },
            count(history.next_sequence(), "statement"),
            count(history.keys().iter().len() as u64, "key"),
            head.root,
            history.pin()
        ),
        json!({ "origin": history.origin(), "log_size": head.size, "log_root": head.root, "new_entries": new, "pin": history.pin() }),
    )
}

pub fn proof(connection: &Connection, arguments: &cli::Proof, output: Output) -> Result<Exit> {
    let mut documents = Documents::open(&arguments.file)?;
    let site = Site::at(
        &arguments
            .log
            .clone()
            .map_or_else(|| published_log(connection), Ok)?,
    )?;
    let (trust, mut tally) = (
        Trust::read(&site.key_document()?).or_exit(Exit::Refused, &site)?,
        Tally::new(),
    );
    while let Some(batch) = documents.next_batch()? {
        for document in batch {
            match proofs_of(&document, &site, trust.keys()) {
                Err(failure) if failure.exit == Exit::Unreachable => return Err(failure),
                Err(failure) => tally.record(&documents.progress, &failure),
                Ok(proofs) => proofs.iter().try_for_each(|proof| {
                    let text = proof.to_string();
                    let json =
                        json!({ "sha256": proof.entry.digest, "log_index": proof.index, "proof": text });
                    documents.progress.suspend(|| output.print(text.trim_end(), json))
                })?,
            }
        }
    }
    Ok(tally.exit)
}

fn published_log(connection: &Connection) -> Result<String> {
    let document = Canonical::parse(&Daemon::connect(connection)?.key_document()?)
        .or_exit(Exit::Refused, "the key document")?;
    let url = document
        .root()
        .object()
        .and_then(|document| Some(document.object("log")?.text("url")?.into_owned()));
    url.ok_or_else(|| Exit::Usage.because("the key document names no log; give --log"))
}

fn proofs_of(document: &Document, site: &Site, keys: &KeyRing) -> Result<Vec<Proof>> {
    let mut proofs = Vec::new();
    for claim in inspect_document(document, keys)?.claims {
        let Ok(key) = keys.signer_of(&claim) else {
            continue;
        };
        match site.lookup(claim.digest, Some(key.fingerprint()))? {
            Lookup::Found(proof) => proofs.push(*proof),
            Lookup::NotLogged => fail!(
                Refused,
                "{}: {} is not in the log, or only after its key's cut-off",
                document.place(),
                claim.place
            ),
            Lookup::Unsupported => fail!(
                Usage,
                "{site} gives no proofs; give the registry's own site, or use a mirror with `signerctl verify --log`"
            ),
        }
    }
    if proofs.is_empty() {
        fail!(
            Refused,
            "{}: it has no good signature by this registry; `signerctl verify` says why",
            document.place()
        );
    }
    Ok(proofs)
}

pub fn list(connection: &Connection, arguments: cli::List, output: Output) -> Result<()> {
    let daemon = Daemon::connect(connection)?;
    let [since, until] = [arguments.since, arguments.until]
        .map(|time| time.map(|time| time.to_string()).unwrap_or_default());
    let (key_id, caller) = (
        arguments.key.unwrap_or_default(),
        arguments.caller.unwrap_or_default(),
    );
    let (mut next, mut found) = (Some(0), false);
    while let Some(start_index) = next {
        let request = ListEntriesRequest {
            start_index,
            key_id: key_id.clone(),
            since: since.clone(),
            until: until.clone(),
            caller: caller.clone(),
        };
        let page = daemon.admin(request, async |mut admin, request| {
            admin.list_entries(request).await
        })?;
        let lines = page.entries.iter().map(|entry| {
            let (digest, caller) = (HEXLOWER.encode(&entry.sha256), given(&entry.caller));
            if !output.json {
                return format!(
                    "{:>8}  {}  {:9}  {}  {digest}  {}\n",
                    entry.index,
                    entry.time,
                    entry.kind,
                    entry.key_id,
                    caller.unwrap_or("-")
                );
            }
            let json = json!({
                "index": entry.index,
                "time": entry.time,
                "kind": entry.kind,
                "key_id": entry.key_id,
                "sha256": digest,
                "signature_b64": BASE64.encode(&entry.signature),
                "caller": caller,
            });
            format!("{json}\n")
        });
        terminal::print_lines(lines.collect())?;
        (next, found) = (page.next_index, found || !page.entries.is_empty());
    }
    if !found {
        terminal::note(if caller.is_empty() {
            "No entry matches."
        } else {
            "No entry matches. Check the caller's name: a misspelt one matches nothing."
        });
    }
    Ok(())
}
