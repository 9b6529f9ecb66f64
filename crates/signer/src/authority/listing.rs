//! Pages through the log for operators, who alone see who called.

use pith_signer_core::{key_id::KeyId, log::Entry, time::Time};

use super::{Authority, changes::find_key};
use crate::{refusal::Refusal, store::damaged};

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

impl Authority {
    /// A page, and where the next one starts. It blocks.
    pub fn list(&self, filter: &Filter) -> Result<(Vec<Listed>, Option<u64>), Refusal> {
        let snapshot = self.board.snapshot();
        let (history, size) = (&snapshot.epoch.history, snapshot.head.size);
        let run = filter.key.as_ref().map_or(Ok(0..size), |key| {
            find_key(history, key).map(|key| key.run.clone())
        })?;
        self.reader.with_store(|store| {
            let mut position = |time: Option<Time>, otherwise| {
                time.map_or(Ok(otherwise), |time| store.first_since(time, size))
            };
            let start = position(filter.since, 0)?.max(run.start).max(filter.start);
            let end = position(filter.until, size)?.min(run.end);
            let (page_end, mut found) = (end.min(start.saturating_add(PAGE)), Vec::new());
            store.scan(start..page_end, |index, entry, caller| {
                if filter.caller.as_ref().is_none_or(|wanted| wanted == caller) {
                    let key = history
                        .keys()
                        .by_fingerprint(entry.key)
                        .ok_or_else(|| damaged(format_args!("entry {index} is by an unknown key")));
                    found.push(key.map(|key| Listed {
                        index,
                        entry,
                        key_id: key.id.clone(),
                        caller: caller.into(),
                    }));
                }
            })?;
            Ok((
                found.into_iter().collect::<Result<_, _>>()?,
                (page_end < end).then_some(page_end),
            ))
        })
    }
}
