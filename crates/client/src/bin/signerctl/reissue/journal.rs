//! What the daemon has answered, kept across runs. A receipt has the time at which it was signed, and
//! an event's id covers the receipt, so only this makes a second run give the same ids.

use std::path::Path;

use pith_signer_core::digest::Digest;
use pith_signer_terminal::Result;

use super::database::Database;

/// The lock is taken at the first write, and is held until the process ends.
const SCHEMA: &str = "
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS answers (draft BLOB PRIMARY KEY, answer TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS finished (only INTEGER PRIMARY KEY, identity BLOB NOT NULL);
    COMMIT;
";

pub struct Journal(Database);

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        Database::open(path, SCHEMA).map(Self)
    }

    pub fn answer(&self, draft: Digest) -> Result<Option<String>> {
        let query = "SELECT answer FROM answers WHERE draft = ?";
        self.0.first(query, [draft.0], |row| row.get(0))
    }

    /// An answer that a crash loses is asked for again. Nothing that was written rests on it.
    pub fn record(&self, answers: &[(Digest, String)]) -> Result<()> {
        self.0.script("BEGIN")?;
        for (draft, answer) in answers {
            let statement = "INSERT INTO answers VALUES (?, ?)";
            self.0.execute(statement, (draft.0, answer))?;
        }
        self.0.script("COMMIT")
    }

    /// The identity of the run whose results the folder holds.
    pub fn finished(&self) -> Result<Option<Digest>> {
        let query = "SELECT identity FROM finished";
        self.0.first(query, [], |row| row.get(0).map(Digest))
    }

    /// Makes every answer durable. It comes before the first result is written.
    pub fn finish(&self, identity: Digest) -> Result<()> {
        let statement = "INSERT OR REPLACE INTO finished VALUES (1, ?)";
        self.0.execute(statement, [identity.0])?;
        self.0.script("PRAGMA wal_checkpoint(TRUNCATE)")
    }
}
