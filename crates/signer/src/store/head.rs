//! The one row that every commit locks and moves.

use std::time::Instant;

use pith_signer_core::{log::Head, time::Time};

use super::{
    database::Row,
    error::{Damage, Result, StoreError},
    retractions,
};

/// Whether a store may sign. Its column is `standing`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StoreStatus {
    Live = 0,
    /// Restored, or seen to roll back. It may be behind what was published.
    Behind = 1,
    /// Copied to another database by `move-store`.
    Moved = 2,
}

#[derive(Clone, Copy, Debug)]
pub struct HeadRow {
    pub head: Head,
    pub statements: u64,
    pub adopted: u64,
    pub indexed: u64,
    pub status: StoreStatus,
    pub has_retractions: bool,
    /// The database's clock, if it has one of its own.
    pub now: Option<Time>,
    /// Just before that clock was read.
    pub asked_at: Instant,
}

impl HeadRow {
    /// Reads the answer to [`Dialect::head`](super::database::Dialect::head).
    pub(super) fn read(row: &Row, known_format: u64, asked_at: Instant) -> Result<Self> {
        check_format(row.number(8)?, known_format)?;
        let is_durable = row.number(7)? != 0;
        if !is_durable {
            return Err(StoreError::FsyncOff);
        }
        let head = Head {
            size: row.number(0)?,
            root: row.hash(1)?,
        };
        let standing = row.number(5)?;
        let with_retractions = standing.checked_sub(retractions::STANDING);
        let status = match with_retractions.unwrap_or(standing) {
            0 => StoreStatus::Live,
            1 => StoreStatus::Behind,
            2 => StoreStatus::Moved,
            _ => return Err(Damage::Status(standing).into()),
        };
        let micros = row.number(6).ok();
        Ok(Self {
            head,
            statements: row.number(2)?,
            adopted: row.number(3)?,
            indexed: row.number(4)?.min(head.size),
            status,
            has_retractions: with_retractions.is_some(),
            now: micros.and_then(|micros| Time::from_micros(micros as i64)),
            asked_at,
        })
    }
}

pub(super) fn check_format(found: u64, known: u64) -> Result<()> {
    match found {
        0 => Err(Damage::Column {
            expected: "a format",
        }
        .into()),
        _ if found > known => Err(StoreError::NewerFormat { found, known }),
        _ => Ok(()),
    }
}
