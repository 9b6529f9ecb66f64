//! `signerctl log list`: from the daemon, which knows each entry's caller, or from a published log.

use base64::prelude::{BASE64_STANDARD, Engine};
use data_encoding::HEXLOWER;
use pith_signer_audit::{Site, internal::Listing};
use pith_signer_core::{history::KeyRing, log::Entry, text::excerpt, time::Time};
use pith_signer_proto::{ListEntriesRequest, ListEntriesResponse, LogEntry};
use pith_signer_terminal::{self as terminal, Result, fail};
use serde_json::json;

use crate::{
    cli::{Connection, List},
    daemon::Daemon,
    output::{Output, given},
    sources,
};

pub fn run(connection: &Connection, arguments: &List, output: Output) -> Result<()> {
    let mut has_found_any = false;
    let print = |mut entries: Vec<LogEntry>| {
        // A site has no index, and an older daemon does not know this filter.
        entries.retain(|entry| {
            arguments
                .digest
                .is_none_or(|digest| entry.sha256 == digest.0)
        });
        has_found_any |= !entries.is_empty();
        terminal::print_lines(entries.iter().map(|entry| line(entry, output)).collect())
    };
    match &arguments.log {
        Some(location) => from_site(&sources::site(location, connection)?, arguments, print)?,
        None => from_daemon(&Daemon::connect(connection)?, arguments, print)?,
    }
    match arguments.caller {
        _ if has_found_any => {}
        Some(_) => terminal::note(
            "No entry matches. Check the caller's name: a misspelt one matches nothing.",
        ),
        None => terminal::note("No entry matches."),
    }
    Ok(())
}

fn from_daemon(
    daemon: &Daemon,
    arguments: &List,
    mut print: impl FnMut(Vec<LogEntry>) -> Result<()>,
) -> Result<()> {
    let request = ListEntriesRequest {
        start_index: 0,
        key_id: arguments.key.clone().unwrap_or_default(),
        since: text_of(arguments.since),
        until: text_of(arguments.until),
        caller: arguments.caller.clone().unwrap_or_default(),
        sha256: arguments
            .digest
            .map(|digest| digest.0.into())
            .unwrap_or_default(),
    };
    each_page(daemon, request, |page| print(page.entries))
}

/// In a request, empty text is no bound.
pub fn text_of(time: Option<Time>) -> String {
    time.map(|time| time.to_string()).unwrap_or_default()
}

pub fn each_page(
    daemon: &Daemon,
    mut request: ListEntriesRequest,
    mut take: impl FnMut(ListEntriesResponse) -> Result<()>,
) -> Result<()> {
    loop {
        let page = daemon.admin(request.clone(), async |mut admin, request| {
            admin.list_entries(request).await
        })?;
        let next = page.next_index;
        take(page)?;
        match next {
            Some(index) => request.start_index = index,
            None => return Ok(()),
        }
    }
}

fn from_site(
    site: &Site,
    arguments: &List,
    mut print: impl FnMut(Vec<LogEntry>) -> Result<()>,
) -> Result<()> {
    let mut listing = Listing::open(site)?;
    let keys = listing.published().history().keys().clone();
    let mut wanted = listing.between(arguments.since, arguments.until)?;
    if let Some(name) = &arguments.key {
        let Some(key) = keys.named(name) else {
            fail!(
                Refused,
                "there is no key {}; see `signerctl key list`",
                excerpt(name)
            );
        };
        wanted = wanted.start.max(key.run.start)..wanted.end.min(key.run.end);
    }
    while !wanted.is_empty() {
        let (start, bundle) = listing.bundle(wanted.start)?;
        let entries = bundle
            .iter()
            .zip(start..)
            .filter(|(_, index)| wanted.contains(index));
        let entries: Vec<_> = entries
            .map(|(entry, index)| listed(entry, index, &keys))
            .collect();
        print(entries)?;
        wanted.start = start + bundle.len() as u64;
    }
    Ok(())
}

fn listed(entry: &Entry, index: u64, keys: &KeyRing) -> LogEntry {
    let key_id = keys.by_fingerprint(entry.key).map(|key| key.id.to_string());
    LogEntry {
        index,
        time: entry.time.to_string(),
        kind: entry.kind.to_string(),
        key_id: key_id.unwrap_or_else(|| entry.key.to_string()),
        sha256: entry.digest.0.into(),
        signature: entry.signature.0.into(),
        ..LogEntry::default()
    }
}

fn line(entry: &LogEntry, output: Output) -> String {
    let LogEntry {
        index,
        time,
        kind,
        key_id,
        ..
    } = entry;
    let digest = HEXLOWER.encode(&entry.sha256);
    let caller = given(&entry.caller);
    if !output.json {
        return format!(
            "{index:>8}  {time}  {kind:9}  {key_id}  {digest}  {}\n",
            caller.unwrap_or("-")
        );
    }
    let json = json!({
        "index": index,
        "time": time,
        "kind": kind,
        "key_id": key_id,
        "sha256": digest,
        "signature_b64": BASE64_STANDARD.encode(&entry.signature),
        "caller": caller,
    });
    format!("{json}\n")
}
