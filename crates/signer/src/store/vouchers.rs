//! Cosigned checkpoints and stamps, and what replicas tell each other about asking for them.

use std::ops::Range;

use pith_signer_core::{
    anchor::Stamp,
    log::Checkpoint,
    voucher::{Page, Voucher},
};

use super::{
    database::Param,
    error::{Damage, Result},
    schema::Migration,
    transaction::Store,
};

/// A voucher's id is its list * 2^56 + its size.
pub const MIGRATION: Migration = Migration {
    sql: "CREATE TABLE vouchers (id INT PRIMARY KEY, body BYTES NOT NULL);
          CREATE TABLE duties (id INT PRIMARY KEY, state BYTES NOT NULL)",
    format: 1,
    copy,
};

const LIST_SPAN: u64 = 1 << 56;
/// It has one checkpoint, whose cosignatures are later than those that are listed for its size.
const NEWEST: u64 = 4;
const PUT: &str =
    "INSERT INTO vouchers VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET body = excluded.body";
const DELETE: &str = "DELETE FROM vouchers WHERE id >= $1 AND id < $2";

/// A voucher that has two lists in the store.
pub trait Listed: Voucher {
    /// The number of its settled list. The recent one has the next.
    const LIST: u64;
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shelf {
    Settled = 0,
    Recent = 1,
}

#[derive(Clone, Copy)]
pub enum Duty {
    Witnessing = 0,
    Anchoring = 1,
    /// Its state is the hashes of the wrapped keys in the last backup.
    Backup = 2,
}

impl Listed for Checkpoint {
    const LIST: u64 = 0;
}

impl Listed for Stamp {
    const LIST: u64 = 2;
}

fn ids(list: u64) -> Range<u64> {
    list * LIST_SPAN..(list + 1) * LIST_SPAN
}

impl Shelf {
    fn ids<V: Listed>(self) -> Range<u64> {
        ids(V::LIST + self as u64)
    }
}

/// What writes does so inside [`Store::write`].
impl Store {
    /// `false` if the store has not been migrated, as its role may not.
    pub fn has_vouchers(&mut self) -> Result<bool> {
        self.has_table("vouchers")
    }

    pub fn page<V: Listed>(&mut self, page: Page) -> Result<Vec<V>> {
        match page {
            Page::After(size) => self.vouchers(Shelf::Settled, size, page.capacity()),
            Page::Recent => self.vouchers(Shelf::Recent, 0, page.capacity()),
        }
    }

    /// The first `limit` that are above `size`.
    pub fn vouchers<V: Listed>(&mut self, shelf: Shelf, size: u64, limit: usize) -> Result<Vec<V>> {
        let ids = shelf.ids::<V>();
        self.decode_rows(
            "SELECT id, body FROM vouchers WHERE id > $1 AND id < $2 ORDER BY id LIMIT $3",
            &[
                (ids.start + size).into(),
                ids.end.into(),
                (limit as u64).into(),
            ],
        )
    }

    pub fn last_voucher<V: Listed>(&mut self, shelf: Shelf) -> Result<Option<V>> {
        self.last_among(shelf.ids::<V>())
    }

    /// In place of any of the same size.
    pub fn put_voucher<V: Listed>(&mut self, shelf: Shelf, voucher: &V) -> Result<()> {
        self.put_among(shelf.ids::<V>(), voucher)
    }

    pub fn forget_recent<V: Listed>(&mut self, size: u64) -> Result<()> {
        let id = Shelf::Recent.ids::<V>().start + size;
        self.database
            .execute(DELETE, &[id.into(), (id + 1).into()])?;
        Ok(())
    }

    pub fn settle<V: Listed>(&mut self, voucher: &V) -> Result<()> {
        self.put_voucher(Shelf::Settled, voucher)?;
        self.forget_recent::<V>(voucher.head().size)
    }

    /// Forgets all but the `kept` largest.
    pub fn thin_recent<V: Listed>(&mut self, kept: u64) -> Result<()> {
        let ids = Shelf::Recent.ids::<V>();
        self.database.execute(
            "DELETE FROM vouchers WHERE id >= $1 AND id <= (
                 SELECT id FROM vouchers WHERE id >= $1 AND id < $2 ORDER BY id DESC LIMIT 1 OFFSET $3)",
            &[ids.start.into(), ids.end.into(), kept.into()],
        )?;
        Ok(())
    }

    pub fn newest_witnessed(&mut self) -> Result<Option<Checkpoint>> {
        self.last_among(ids(NEWEST))
    }

    pub fn set_newest_witnessed(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        let ids = ids(NEWEST);
        self.database
            .execute(DELETE, &[ids.start.into(), ids.end.into()])?;
        self.put_among(ids, checkpoint)
    }

    /// Empty until it has been set.
    pub fn duty(&mut self, duty: Duty) -> Result<Vec<u8>> {
        let sql = "SELECT state FROM duties WHERE id = $1";
        let rows = self.database.query(sql, &[(duty as u64).into()])?;
        rows.first()
            .map_or(Ok(Vec::new()), |row| Ok(row.bytes(0)?.into()))
    }

    pub fn set_duty(&mut self, duty: Duty, state: &[u8]) -> Result<()> {
        self.database.execute(
            "INSERT INTO duties VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET state = excluded.state",
            &[(duty as u64).into(), state.into()],
        )?;
        Ok(())
    }

    fn last_among<V: Voucher>(&mut self, ids: Range<u64>) -> Result<Option<V>> {
        let mut last = self.decode_rows(
            "SELECT id, body FROM vouchers WHERE id >= $1 AND id < $2 ORDER BY id DESC LIMIT 1",
            &[ids.start.into(), ids.end.into()],
        )?;
        Ok(last.pop())
    }

    fn put_among<V: Voucher>(&mut self, ids: Range<u64>, voucher: &V) -> Result<()> {
        let id = ids.start + voucher.head().size;
        self.database
            .execute(PUT, &[id.into(), Param::Bytes(&voucher.encode())])?;
        Ok(())
    }

    fn decode_rows<V: Voucher>(&mut self, sql: &'static str, params: &[Param]) -> Result<Vec<V>> {
        let mut vouchers = Vec::new();
        for row in self.database.query(sql, params)? {
            let voucher = V::decode(row.number(0)? % LIST_SPAN, row.bytes(1)?);
            vouchers.push(voucher.map_err(|_| Damage::Column {
                expected: "a cosigned checkpoint or a stamp",
            })?);
        }
        Ok(vouchers)
    }
}

fn copy(source: &mut Store, target: &mut Store) -> Result<()> {
    let mut next = 0;
    loop {
        let sql = "SELECT id, body FROM vouchers WHERE id >= $1 ORDER BY id LIMIT 256";
        let rows = source.database.query(sql, &[next.into()])?;
        if rows.is_empty() {
            break;
        }
        for row in rows {
            let id = row.number(0)?;
            target
                .database
                .execute(PUT, &[id.into(), row.bytes(1)?.into()])?;
            next = id + 1;
        }
    }
    for duty in [Duty::Witnessing, Duty::Anchoring, Duty::Backup] {
        let state = source.duty(duty)?;
        if !state.is_empty() {
            target.set_duty(duty, &state)?;
        }
    }
    Ok(())
}
