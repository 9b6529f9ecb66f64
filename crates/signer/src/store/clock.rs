//! What the replicas tell each other, and their own next start, about the log's clock.

use pith_signer_core::time::Time;

use super::{
    database::{Param, Row},
    error::{Damage, Result},
    schema::Migration,
    transaction::Store,
};

/// One row. Times are in microseconds, and 0 is none. The key is for logical replication.
pub const MIGRATION: Migration = Migration {
    sql: "CREATE TABLE clock (
              id INT PRIMARY KEY, trusted INT NOT NULL, expected INT NOT NULL, jumped_to INT NOT NULL
          );
          INSERT INTO clock VALUES (1, 0, 0, 0)",
    format: 1,
    copy: |source, target| target.set_clock_record(source.clock_record()?),
};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ClockRecord {
    /// The reading that last settled a doubt, by an operator's word or a replica's own count of time.
    pub trusted: Option<Time>,
    /// Until it is settled.
    pub jump: Option<Jump>,
}

/// The clock read `jumped_to` when it should have read `expected`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Jump {
    pub expected: Time,
    pub jumped_to: Time,
}

impl Store {
    /// `None` if the store has not been migrated, or this role may not use the table.
    pub fn clock_record_if_usable(&mut self) -> Result<Option<ClockRecord>> {
        let sql = self.database.dialect().count_updatable_tables_named;
        if self.database.number(sql, &[Param::Bytes(b"clock")])? == 0 {
            return Ok(None);
        }
        self.clock_record().map(Some)
    }

    pub fn clock_record(&mut self) -> Result<ClockRecord> {
        let sql = "SELECT trusted, expected, jumped_to FROM clock";
        let row = self.database.row(sql, &[])?;
        let jump = time(&row, 1)?.zip(time(&row, 2)?);
        Ok(ClockRecord {
            trusted: time(&row, 0)?,
            jump: jump.map(|(expected, jumped_to)| Jump {
                expected,
                jumped_to,
            }),
        })
    }

    /// Inside [`Store::write`].
    pub fn set_clock_record(&mut self, record: ClockRecord) -> Result<()> {
        let times = [
            record.trusted,
            record.jump.map(|jump| jump.expected),
            record.jump.map(|jump| jump.jumped_to),
        ];
        self.database.execute(
            "UPDATE clock SET trusted = $1, expected = $2, jumped_to = $3",
            &times.map(|time| Param::Int(time.map_or(0, Time::micros))),
        )?;
        Ok(())
    }
}

fn time(row: &Row, column: usize) -> Result<Option<Time>> {
    let time = Time::from_micros(row.number(column)? as i64);
    let time = time.ok_or(Damage::Column { expected: "a time" })?;
    Ok((time != Time::EPOCH).then_some(time))
}
