//! Pages through the log for operators, who alone see who called.

use std::{iter, ops::Range};

use pith_signer_core::{
    digest::Digest,
    history::History,
    key_id::KeyId,
    log::{Entry, EntryKind},
    time::Time,
};

use super::refusal::Refusal;
use crate::{
    ledger::{LedgerError, changes::find_key},
    publish::Reader,
    store::{Damage, Store, StoreError},
};

/// Entries that are looked at for one page.
const PAGE: u64 = 8192;

pub struct Filter {
    pub start: u64,
    pub key: Option<String>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub caller: Option<String>,
    pub digest: Option<Digest>,
}

pub struct Listed {
    pub index: u64,
    pub entry: Entry,
    pub key_id: KeyId,
    pub caller: String,
}

#[derive(Default)]
pub struct Page {
    pub entries: Vec<Listed>,
    /// Where the next page starts, if there is one.
    pub next: Option<u64>,
    /// Of the signatures that were looked at, those that were restored from a mirror.
    pub unknown_callers: u64,
}

/// It blocks.
pub fn page(reader: &Reader, filter: &Filter) -> Result<Page, Refusal> {
    let snapshot = reader.snapshot();
    let history = snapshot.history();
    let size = snapshot.head.size;
    let run = match &filter.key {
        Some(name) => {
            let key = find_key(history, name).map_err(LedgerError::from)?;
            key.run.clone()
        }
        None => 0..size,
    };
    let page = reader.with_store(|store| {
        let mut position = |time: Option<Time>, otherwise| match time {
            Some(time) => store.first_since(time, size),
            None => Ok(otherwise),
        };
        let start = position(filter.since, 0)?.max(run.start).max(filter.start);
        let end = position(filter.until, size)?.min(run.end);
        let (spans, next) = match filter.digest {
            None => next_entries(start..end),
            Some(digest) => {
                next_candidates(reader.index().candidates(store, digest, start..end)?)
            }
        };
        let mut page = Page {
            next,
            ..Page::default()
        };
        for span in spans {
            read(store, history, span, filter, &mut page)?;
        }
        Ok(page)
    });
    Ok(page?)
}

/// What to look at for one page, and where the next starts.
type Portion = (Vec<Range<u64>>, Option<u64>);

fn next_entries(left: Range<u64>) -> Portion {
    let end = left.end.min(left.start.saturating_add(PAGE));
    (
        iter::once(left.start..end).collect(),
        (end < left.end).then_some(end),
    )
}

fn next_candidates(indexes: Vec<u64>) -> Portion {
    let spans = indexes
        .iter()
        .take(PAGE as usize)
        .map(|&index| index..index + 1);
    (spans.collect(), indexes.get(PAGE as usize).copied())
}

fn read(
    store: &mut Store,
    history: &History,
    span: Range<u64>,
    filter: &Filter,
    page: &mut Page,
) -> Result<(), StoreError> {
    let mut found = Vec::new();
    store.scan(span, |index, entry, caller| {
        page.unknown_callers += u64::from(caller.is_empty() && entry.kind != EntryKind::Statement);
        let is_wanted = filter.caller.as_ref().is_none_or(|wanted| wanted == caller)
            && filter.digest.is_none_or(|wanted| wanted == entry.digest);
        if is_wanted {
            found.push((index, entry, caller.to_owned()));
        }
    })?;
    for (index, entry, caller) in found {
        let key = history.keys().by_fingerprint(entry.key);
        page.entries.push(Listed {
            index,
            entry,
            key_id: key.ok_or(Damage::UnknownKey(index))?.id.clone(),
            caller,
        });
    }
    Ok(())
}
