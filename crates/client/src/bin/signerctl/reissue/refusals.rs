//! The documents of a plan that are left for a person, and those that must be left with them.

use pith_signer_core::digest::Digest;
use pith_signer_terminal::{Exit, Failure, Result};
use rusqlite::Row;

use super::plan::Plan;

pub struct Refusal {
    pub file: String,
    pub line: i64,
    pub failure: Failure,
}

impl Plan {
    /// Refuses each document that names a changing id where it cannot be rewritten.
    pub fn refuse_mentions(&self) -> Result<()> {
        let query =
            "SELECT document, place, digest FROM mentions CROSS JOIN changes ON event = digest";
        let read = |row: &Row| Ok((row.get(0)?, row.get::<_, String>(1)?, Digest(row.get(2)?)));
        self.database.rows(query, [], read, |(document, place, event)| {
            let failure = Exit::Refused.because(format_args!(
                "{place} names the event sha256:{event}, whose id changes, and cannot be rewritten; keep the document with its proofs, or have it built again with the new id"
            ));
            self.refuse(document, &failure).map(|()| true)
        })?;
        Ok(())
    }

    /// The first reason for a document stands.
    pub fn refuse(&self, document: i64, failure: &Failure) -> Result<()> {
        let statement = "INSERT OR IGNORE INTO refused (document, exit, reason) VALUES (?, ?, ?)";
        let values = (document, failure.exit as u8, &failure.message);
        self.database.execute(statement, values).map(drop)
    }

    pub fn refuse_holders(&self, event: Digest, failure: &Failure) -> Result<()> {
        let statement = "INSERT OR IGNORE INTO refused (document, exit, reason)
            SELECT document, ?, ? FROM holders WHERE event = ?";
        let values = (failure.exit as u8, &failure.message, event.0);
        self.database.execute(statement, values).map(drop)
    }

    /// No document may refer to a new id that is not written.
    pub fn follow_refusals(&self) -> Result<()> {
        let query = "SELECT document FROM refused WHERE NOT followed LIMIT 1";
        while let Some(document) = self.database.first(query, [], |row| row.get::<_, i64>(0))? {
            let statement = "UPDATE refused SET followed = 1 WHERE document = ?";
            self.database.execute(statement, [document])?;
            for event in self.abandon_events_of(document)? {
                self.refuse_dependents(event)?;
            }
        }
        Ok(())
    }

    fn abandon_events_of(&self, document: i64) -> Result<Vec<Digest>> {
        let statement = "UPDATE changes SET abandoned = 1
            WHERE event IN (SELECT event FROM holders WHERE document = ?) AND NOT abandoned
            AND NOT EXISTS (
                SELECT 1 FROM holders WHERE holders.event = changes.event
                AND document NOT IN (SELECT document FROM refused)
            ) RETURNING event";
        let mut events = Vec::new();
        let read = |row: &Row| row.get(0).map(Digest);
        self.database.rows(statement, [document], read, |event| {
            events.push(event);
            Ok(true)
        })?;
        Ok(events)
    }

    fn refuse_dependents(&self, event: Digest) -> Result<()> {
        let failure = Exit::Refused.because(format_args!(
            "it refers to the event sha256:{event}, which is only in documents that are refused; settle those first, or give that event by itself too"
        ));
        let query = "SELECT event FROM links WHERE target = ?";
        let read = |row: &Row| row.get(0).map(Digest);
        self.database.rows(query, [event.0], read, |dependent| {
            self.refuse_holders(dependent, &failure).map(|()| true)
        })
    }

    /// In the order of the input.
    pub fn each_refusal(&self, mut take: impl FnMut(Refusal) -> Result<()>) -> Result<()> {
        let query = "SELECT file, line, exit, reason FROM refused
            CROSS JOIN documents ON number = document ORDER BY document";
        let take = |refusal| take(refusal).map(|()| true);
        self.database.rows(query, [], read_refusal, take)
    }
}

fn read_refusal(row: &Row) -> rusqlite::Result<Refusal> {
    let stored: u8 = row.get(2)?;
    let mut exits = [Exit::Usage, Exit::Undecided].into_iter();
    let exit = exits.find(|exit| *exit as u8 == stored);
    Ok(Refusal {
        file: row.get(0)?,
        line: row.get(1)?,
        failure: exit
            .unwrap_or(Exit::Refused)
            .because(row.get::<_, String>(3)?),
    })
}
