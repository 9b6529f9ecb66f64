//! The values that the template shows.

use std::collections::HashMap;

use askama::Template;
use pith_signer_core::{
    history::{Action, History, Key, Statement},
    log::{Checkpoint, Entry},
    text::{count, printable},
    time::{Time, describe},
};

use crate::{
    assets,
    lookup::{Lookup, Standing},
    sought::Sought,
    timeline::Axis,
};

/// The newest keys, before the rest are folded away.
const KEYS_IN_VIEW: usize = 5;

/// Its `Display` is the HTML.
#[derive(Template)]
#[template(path = "page.html")]
pub struct Page<'a> {
    pub host: Host<'a>,
    pub history: &'a History,
    pub checkpoint: &'a Checkpoint,
    /// The root of the registry's own site.
    pub site: &'a str,
    /// On a mirror, the time of its last entry.
    pub now: Time,
    pub cutoff_times: HashMap<u64, Time>,
}

/// Where the page is, and so what it can ask.
pub enum Host<'a> {
    Daemon { query: &'a str, lookup: Lookup },
    Mirror { key_document: &'a str },
    Saved { key_document: &'a str },
}

/// For each cut-off's size, the time of the last entry that it keeps. `time_of` may fail for any.
pub fn cutoff_times(
    history: &History,
    mut time_of: impl FnMut(u64) -> Option<Time>,
) -> HashMap<u64, Time> {
    let sizes = history
        .keys()
        .iter()
        .filter_map(|key| Some(key.cutoff.as_ref()?.log.size));
    sizes
        .filter_map(|size| Some((size, time_of(size.checked_sub(1)?)?)))
        .collect()
}

impl Host<'_> {
    fn name(&self) -> &'static str {
        match self {
            Self::Daemon { .. } => "daemon",
            Self::Mirror { .. } => "mirror",
            Self::Saved { .. } => "saved",
        }
    }

    /// For the script, when it has nothing to fetch from.
    fn key_document(&self) -> Option<&str> {
        match self {
            Self::Daemon { .. } => None,
            Self::Mirror { key_document } | Self::Saved { key_document } => Some(key_document),
        }
    }
}

impl Page<'_> {
    /// Relative where it can be, so that it holds behind any prefix.
    fn link(&self, path: &str) -> String {
        match self.host {
            Host::Saved { .. } => format!("{}/{path}", self.site),
            _ => path.into(),
        }
    }

    fn axis(&self) -> Axis {
        Axis::new(self.history, self.now)
    }

    /// Those in view and the rest, newest first.
    fn keys(&self) -> (Vec<&Key>, Vec<&Key>) {
        let mut keys: Vec<_> = self.history.keys().iter().rev().collect();
        let rest = keys.split_off(KEYS_IN_VIEW.min(keys.len()));
        (keys, rest)
    }

    /// When it was first revoked, or its rollover was called off. A recovery does either.
    fn ended_at(&self, key: &Key) -> Option<Time> {
        let statements = self
            .history
            .statements()
            .iter()
            .map(|signed| &signed.statement);
        let is_its_schedule = |statement: &&Statement| matches!(&statement.action, Action::Schedule { key: new, .. } if new.key_id == key.id);
        let is_cancelled = key.cutoff.is_none();
        let ends_it = |statement: &&Statement| match &statement.action {
            Action::Cancel { key_id } => *key_id == key.id,
            Action::Revoke { cutoff } => cutoff.key_id == key.id,
            Action::Recover { cutoffs, .. } => {
                is_cancelled || cutoffs.iter().any(|cutoff| cutoff.key_id == key.id)
            }
            _ => false,
        };
        let mut later =
            statements.skip_while(|statement| is_cancelled && !is_its_schedule(statement));
        later.find(ends_it).map(|statement| statement.time)
    }

    fn standing(&self, index: &u64, entry: &Entry) -> Option<(&Key, Standing<'_>)> {
        let key = self.history.keys().by_fingerprint(entry.key)?;
        Some((key, Standing::of(*index, entry, key, self.history)))
    }

    /// To the second, for reading.
    fn moment(&self, time: &Time) -> String {
        format!("{:.19} UTC", time.to_string().replace('T', " "))
    }

    fn until(&self, time: &Time) -> String {
        describe(time.since(self.now))
    }

    fn entries(&self, number: &u64) -> String {
        count(*number, "entry")
    }

    /// Markup is escaped by the template; this is for characters that reorder the text around them.
    fn plain(&self, text: &str) -> String {
        printable(text)
    }
}
