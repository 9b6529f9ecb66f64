//! The corpus on disk: its documents, and which event waits for which.

use std::{
    cell::Cell,
    fs,
    io::ErrorKind,
    path::{Path, PathBuf},
};

use pith_signer_core::{
    digest::{Digest, Hasher},
    document::Survey,
    history::Key,
};
use pith_signer_files as files;
use pith_signer_terminal::{Exit, Failure, Result};
use rusqlite::{Params, Row};

use super::database::Database;
use crate::document::Document;

/// A group is what is in memory at once. It makes a few batches.
const GROUP_ITEMS: usize = 2048;
const GROUP_BYTES: usize = 2 << 20;

pub struct Plan {
    pub(super) database: Database,
    path: PathBuf,
    /// Of the documents' texts and their verdicts.
    admitted: Cell<Digest>,
}

/// A document by its number, or an event by its old digest.
pub struct Item<Name> {
    pub name: Name,
    pub text: String,
}

impl Plan {
    pub fn create(path: &Path) -> Result<Self> {
        match fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            removed => files::written(path, removed)?,
        }
        Ok(Self {
            database: Database::open(path, include_str!("plan.sql"))?,
            path: path.into(),
            admitted: Cell::new(Digest::of("")),
        })
    }

    /// `text` is the document's, or says why it has none.
    pub fn add(&self, document: &Document, text: Result<&str>) -> Result<()> {
        let statement = "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?)";
        let unreadable = text.as_ref().err().map(Failure::to_string);
        let line = document.line as i64;
        let values = (&*document.file, line, text.ok(), unreadable);
        self.database.execute(statement, values).map(drop)
    }

    /// Forgets all but the input.
    pub fn start_over(&self) -> Result<()> {
        self.admitted.set(Digest::of(""));
        for table in [
            "reissued", "refused", "events", "holders", "links", "mentions", "changes",
        ] {
            self.database.script(&format!("DELETE FROM {table}"))?;
        }
        let statement = "INSERT INTO refused (document, exit, reason)
            SELECT number, ?, unreadable FROM documents WHERE text IS NULL";
        self.database.execute(statement, [Exit::Usage as u8])?;
        Ok(())
    }

    pub fn document_count(&self) -> Result<u64> {
        self.count("SELECT max(number) FROM documents")
    }

    /// The next documents that are not refused, after the one with this number.
    pub fn documents_after(&self, number: i64) -> Result<Vec<Item<i64>>> {
        let query = "SELECT number, text FROM documents
            WHERE number > ? AND number NOT IN (SELECT document FROM refused) ORDER BY number";
        self.group(query, [number], |row| row.get(0))
    }

    pub fn admit(&self, document: &Item<i64>, survey: Result<Survey>) -> Result<()> {
        let mut hasher = Hasher::default();
        hasher.update(self.admitted.get().0);
        hasher.update([u8::from(survey.is_ok())]);
        hasher.update(&document.text);
        self.admitted.set(hasher.finish());
        match survey {
            Ok(survey) => self.add_survey(document.name, survey),
            Err(failure) => self.refuse(document.name, &failure),
        }
    }

    fn add_survey(&self, document: i64, survey: Survey) -> Result<()> {
        let database = &self.database;
        for event in survey.events {
            let digest = event.digest.0;
            let statement = "INSERT OR IGNORE INTO events VALUES (?, ?, ?)";
            database.execute(statement, (digest, event.has_old_key, event.text))?;
            let statement = "INSERT OR IGNORE INTO holders VALUES (?, ?)";
            database.execute(statement, (digest, document))?;
            for target in event.references {
                let statement = "INSERT OR IGNORE INTO links VALUES (?, ?)";
                database.execute(statement, [target.0, digest])?;
            }
        }
        for (digest, place) in survey.mentions {
            let statement = "INSERT INTO mentions VALUES (?, ?, ?)";
            database.execute(statement, (document, digest.0, place))?;
        }
        match survey.obstacle {
            Some(obstacle) => self.refuse(document, &Exit::Refused.because(obstacle)),
            None => Ok(()),
        }
    }

    /// Two runs with one identity have the same results.
    pub fn identity(&self, active: &Key) -> Digest {
        let fingerprint = active.fingerprint().to_string();
        Digest::of_parts(&[&self.admitted.get().0, fingerprint.as_bytes()])
    }

    /// Once every document is admitted: finds the ids that change, and refuses what cannot follow them.
    pub fn settle(&self) -> Result<()> {
        self.database.script(
            "WITH RECURSIVE changed (event) AS (
                SELECT digest FROM events WHERE has_old_key
                UNION SELECT links.event FROM changed JOIN links ON target = changed.event
            ) INSERT INTO changes (event) SELECT event FROM changed;
            UPDATE changes SET waiting = (
                SELECT count(*) FROM links CROSS JOIN changes AS earlier ON earlier.event = target
                WHERE links.event = changes.event
            );",
        )?;
        self.refuse_mentions()?;
        self.follow_refusals()
    }

    pub fn change_count(&self) -> Result<u64> {
        self.count("SELECT count(*) FROM changes WHERE NOT abandoned")
    }

    /// The next events that wait for no other. Each is given out once.
    pub fn take_ready_events(&self) -> Result<Vec<Item<Digest>>> {
        let query = "SELECT event, text FROM changes INDEXED BY changes_ready
            CROSS JOIN events ON digest = event WHERE waiting = 0 AND NOT abandoned";
        let events = self.group(query, [], |row| row.get(0).map(Digest))?;
        for event in &events {
            let statement = "UPDATE changes SET waiting = -1 WHERE event = ?";
            self.database.execute(statement, [event.name.0])?;
        }
        Ok(events)
    }

    pub fn set_new_digest(&self, event: Digest, new_digest: Digest) -> Result<()> {
        let statement = "UPDATE changes SET new_digest = ? WHERE event = ?";
        self.database.execute(statement, [new_digest.0, event.0])?;
        let statement = "UPDATE changes SET waiting = waiting - 1
            WHERE event IN (SELECT event FROM links WHERE target = ?)";
        self.database.execute(statement, [event.0]).map(drop)
    }

    pub fn new_digest(&self, event: Digest) -> Result<Option<Digest>> {
        let query = "SELECT new_digest FROM changes WHERE event = ? AND new_digest IS NOT NULL";
        let read = |row: &Row| row.get(0).map(Digest);
        self.database.first(query, [event.0], read)
    }

    pub fn set_reissued(&self, document: i64, text: &str) -> Result<()> {
        let statement = "INSERT INTO reissued VALUES (?, ?)";
        self.database.execute(statement, (document, text)).map(drop)
    }

    /// In the order of the input.
    pub fn each_reissued(&self, mut take: impl FnMut(String) -> Result<()>) -> Result<()> {
        let query = "SELECT text FROM reissued
            WHERE document NOT IN (SELECT document FROM refused) ORDER BY document";
        let take = |text| take(text).map(|()| true);
        self.database.rows(query, [], |row| row.get(0), take)
    }

    /// The old and the new digest of each event that is written, in the order of the old.
    pub fn each_change(&self, mut take: impl FnMut(Digest, Digest) -> Result<()>) -> Result<()> {
        let query = "SELECT event, new_digest FROM changes WHERE NOT abandoned ORDER BY event";
        let read = |row: &Row| Ok((Digest(row.get(0)?), Digest(row.get(1)?)));
        let take = |(old, new)| take(old, new).map(|()| true);
        self.database.rows(query, [], read, take)
    }

    /// How many events are referred to by what is written, and are not the registry's in the input.
    pub fn unknown_target_count(&self) -> Result<u64> {
        self.count(
            "SELECT count(DISTINCT target) FROM links JOIN holders USING (event)
            WHERE target NOT IN (SELECT digest FROM events)
            AND document NOT IN (SELECT document FROM refused)",
        )
    }

    fn count(&self, query: &str) -> Result<u64> {
        let read = |row: &Row| row.get::<_, Option<i64>>(0);
        let count = self.database.first(query, [], read)?;
        Ok(count.flatten().unwrap_or(0).unsigned_abs())
    }

    /// The query's second column is the text.
    fn group<Name>(
        &self,
        query: &str,
        values: impl Params,
        name: impl Fn(&Row) -> rusqlite::Result<Name>,
    ) -> Result<Vec<Item<Name>>> {
        let read = |row: &Row| {
            Ok(Item {
                name: name(row)?,
                text: row.get(1)?,
            })
        };
        let mut group = Vec::new();
        let mut bytes = 0;
        self.database.rows(query, values, read, |item| {
            bytes += item.text.len();
            group.push(item);
            Ok(group.len() < GROUP_ITEMS && bytes < GROUP_BYTES)
        })?;
        Ok(group)
    }
}

impl Drop for Plan {
    fn drop(&mut self) {
        // If it stays, the next run removes it.
        let _ = fs::remove_file(&self.path);
    }
}
