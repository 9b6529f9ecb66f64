//! What a watcher remembers. An event is recorded together with the fact that it tells, and stays
//! until it has been delivered, so a crash loses none. One in the middle of a delivery repeats that one.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::{Path, PathBuf},
    sync::Mutex,
};

use pith_signer_core::{digest::Digest, time::Time};
use pith_signer_files::{self as files, Readers, written};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{conditions::Condition, event::Event};
use crate::{
    error::{Error, LocalError},
    log::locked,
};

const FOLDER: &str = "watch";

/// Threads may share one.
pub struct Journal {
    path: PathBuf,
    has_webhook: bool,
    memory: Mutex<Memory>,
    _lock: File,
}

/// Where events go.
#[derive(Clone, Copy)]
pub enum Sink {
    Output,
    Webhook,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Memory {
    /// The hashes of the statements and retractions that need no telling.
    pub told: BTreeSet<Digest>,
    /// The names of the conditions that have been told, and have not ended.
    pub raised: BTreeSet<String>,
    /// Entries below this have been held against the witnesses' times.
    pub dated: u64,
    /// The size and time of the latest cosigned checkpoint that has been seen.
    pub witnessed: Option<(u64, Time)>,
    /// A checkpoint that the witness was sent and the mirror has not reached, and since when one has waited.
    pub unaudited: Option<(String, Time)>,
    last_id: u64,
    printed: u64,
    posted: u64,
    undelivered: Vec<Event>,
}

impl Journal {
    /// In a mirror that has had no watcher, what is `known` counts as told.
    pub(super) fn open(
        mirror: &Path,
        has_webhook: bool,
        known: impl FnOnce() -> BTreeSet<Digest>,
    ) -> Result<Self, Error> {
        let folder = mirror.join(FOLDER);
        written(&folder, fs::create_dir_all(&folder))?;
        let lock = written(&folder, File::open(&folder))?;
        if lock.try_lock().is_err() {
            let folder = mirror.into();
            return Err(LocalError::MirrorWatched { folder }.into());
        }
        let path = folder.join("journal.json");
        let memory = if path.exists() {
            let memory = serde_json::from_str(&files::read_text(&path)?);
            memory.map_err(|_| LocalError::Journal { path: path.clone() })?
        } else {
            let memory = Memory {
                told: known(),
                ..Memory::default()
            };
            // Before the first audit, which changes what the mirror knows.
            save(&path, &memory.to_json())?;
            memory
        };
        Ok(Self {
            path,
            has_webhook,
            memory: memory.into(),
            _lock: lock,
        })
    }

    /// Nothing changes unless it is on disk.
    pub(super) fn update(&self, change: impl FnOnce(&mut Memory)) -> Result<(), Error> {
        let mut current = locked(&self.memory);
        let mut memory = current.clone();
        change(&mut memory);
        if !self.has_webhook {
            memory.posted = memory.last_id;
        }
        let delivered = memory.printed.min(memory.posted);
        memory.undelivered.retain(|event| event.id > delivered);
        let json = memory.to_json();
        if json != current.to_json() {
            save(&self.path, &json)?;
            *current = memory;
        }
        Ok(())
    }

    pub(super) fn memory(&self) -> Memory {
        locked(&self.memory).clone()
    }

    /// Oldest first.
    pub fn undelivered(&self, sink: Sink) -> Vec<Event> {
        let mut memory = self.memory();
        let last = *memory.last_delivered(sink);
        memory.undelivered.retain(|event| event.id > last);
        memory.undelivered
    }

    pub fn note_delivered(&self, sink: Sink, event: &Event) -> Result<(), Error> {
        self.update(|memory| *memory.last_delivered(sink) = event.id)
    }

    pub fn is_raised(&self, condition: Condition) -> bool {
        locked(&self.memory).raised.contains(condition.name())
    }
}

impl Memory {
    /// `details` is an object.
    pub fn add_event(&mut self, time: Time, event: &str, message: &str, details: Value) {
        self.last_id += 1;
        self.undelivered.push(Event {
            id: self.last_id,
            time,
            event: event.into(),
            // An event is one line.
            message: message.split_whitespace().collect::<Vec<_>>().join(" "),
            details: details.as_object().cloned().unwrap_or_default(),
        });
    }

    fn last_delivered(&mut self, sink: Sink) -> &mut u64 {
        match sink {
            Sink::Output => &mut self.printed,
            Sink::Webhook => &mut self.posted,
        }
    }

    fn to_json(&self) -> String {
        serde_json::to_string(self).expect("it is plain data")
    }
}

fn save(path: &Path, json: &str) -> Result<(), Error> {
    Ok(files::replace(path, json.as_bytes(), Readers::Owner)?)
}
