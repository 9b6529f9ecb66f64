//! Pages through the log for operators, who alone see who called.

use std::ops::Range;

use pith_signer_core::{history::History, key_id::KeyId, log::Entry, time::Time};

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
}

pub struct Listed {
    pub index: u64,
    pub entry: Entry,
    pub key_id: KeyId,
    pub caller: String,
}

pub struct Page {
    pub entries: Vec<Listed>,
    /// Where the next page starts, if there is one.
    pub next: Option<u64>,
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
        let page_end = end.min(start.saturating_add(PAGE));
        Ok(Page {
            entries: read(store, history, start..page_end, filter.caller.as_deref())?,
            next: (page_end < end).then_some(page_end),
        })
    });
    Ok(page?)
}

fn read(
    store: &mut Store,
    history: &History,
    span: Range<u64>,
    wanted_caller: Option<&str>,
) -> Result<Vec<Listed>, StoreError> {
    let mut found = Vec::new();
    store.scan(span, |index, entry, caller| {
        if wanted_caller.is_none_or(|wanted| wanted == caller) {
            found.push((index, entry, caller.to_owned()));
        }
    })?;
    let name_key = |(index, entry, caller): (u64, Entry, String)| {
        let key = history.keys().by_fingerprint(entry.key);
        Ok(Listed {
            index,
            entry,
            key_id: key.ok_or(Damage::UnknownKey(index))?.id.clone(),
            caller,
        })
    };
    found.into_iter().map(name_key).collect()
}
