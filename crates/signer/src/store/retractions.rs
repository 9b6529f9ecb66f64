//! Each list of retractions that has been logged.
//!
//! An older signerd would serve the keys without them, and sign what is retracted. So the first list
//! raises the format, and also puts into `head.standing` a value that stops one which is connected.

use pith_signer_core::{
    history::History,
    json::Canonical,
    retractions::{List, Retractions},
};

use super::{
    error::{Damage, Result},
    head::HeadRow,
    schema::Migration,
    transaction::Store,
};

pub const MIGRATION: Migration = Migration {
    sql: "CREATE TABLE retractions (log_index INT PRIMARY KEY, json BYTES NOT NULL)",
    format: 1,
    copy,
};

/// Of a store that has a list.
pub const FORMAT: u64 = 2;
/// Added to `head.standing` in such a store.
pub const STANDING: u64 = 16;

impl Store {
    /// The list that was the newest at `row`, whose history this is.
    pub fn retractions(&mut self, row: HeadRow, history: &History) -> Result<Option<Retractions>> {
        if !row.has_retractions {
            return Ok(None);
        }
        let sql =
            "SELECT json FROM retractions WHERE log_index < $1 ORDER BY log_index DESC LIMIT 1";
        let stored = self.database.row(sql, &[row.head.size.into()])?;
        let list = serde_json::from_slice::<List>(stored.bytes(0)?).ok();
        let list = list.and_then(|list| Retractions::new(list, history.keys()).ok());
        let list = list.ok_or(Damage::Retractions)?;
        for (index, digest) in list.receipts().ok_or(Damage::Retractions)? {
            if self.entry(index)?.digest != digest {
                return Err(Damage::Retractions.into());
            }
        }
        Ok(Some(list))
    }

    pub(super) fn put_retractions(&mut self, list: &List) -> Result<()> {
        self.put_list(list.log_index, Canonical::of(list).as_str().as_bytes())
    }

    fn put_list(&mut self, log_index: u64, json: &[u8]) -> Result<()> {
        let database = &mut self.database;
        database.execute(
            "INSERT INTO retractions VALUES ($1, $2)",
            &[log_index.into(), json.into()],
        )?;
        database.execute(
            "UPDATE head SET standing = standing % $1 + $1",
            &[STANDING.into()],
        )?;
        database.execute(
            "UPDATE format SET version = $1 WHERE version < $1",
            &[FORMAT.into()],
        )?;
        Ok(())
    }
}

fn copy(source: &mut Store, target: &mut Store) -> Result<()> {
    let sql =
        "SELECT log_index, json FROM retractions WHERE log_index > $1 ORDER BY log_index LIMIT 1";
    let mut last = 0;
    while let Some(row) = source.database.query(sql, &[last.into()])?.pop() {
        last = row.number(0)?;
        target.put_list(last, row.bytes(1)?)?;
    }
    Ok(())
}
