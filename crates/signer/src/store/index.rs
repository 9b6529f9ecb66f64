//! The index from digest to entry.
//!
//! A row for each digest would dirty a page for each signature. Instead the newest entries are indexed
//! in memory, and each full segment is written once, as 256 rows: one for each bucket of digests.
//! A lookup reads one bucket's rows, which lie together.

use std::ops::Range;

use parking_lot::Mutex;
use pith_signer_core::{digest::Digest, log::Entry};

use super::{Result, Store, database::Param};

pub const SEGMENT: u64 = 1 << 16;

/// A bucket, and four bytes that tell most digests in it apart. It is a hash of the digest, since
/// callers choose digests and could fill one bucket.
type Tag = [u8; 5];

fn tag(digest: &Digest) -> Tag {
    Digest::of(digest.0).prefix()
}

fn row_id(bucket: u8, segment: u64) -> u64 {
    u64::from(bucket) << 40 | segment
}

/// The tags of the entries from `start` on. The store's rows cover all before it.
#[derive(Default)]
struct Tail {
    start: u64,
    tags: Vec<Tag>,
}

#[derive(Default)]
pub struct Index(Mutex<Tail>);

impl Tail {
    fn end(&self) -> u64 {
        self.start + self.tags.len() as u64
    }
}

impl Index {
    /// Starts again from what the store has indexed, and covers a log of `size`.
    pub fn load(&self, store: &mut Store, indexed: u64, size: u64) -> Result<()> {
        let mut tail = Tail {
            start: indexed,
            tags: Vec::new(),
        };
        store.scan(indexed..size, |_, entry, _| {
            tail.tags.push(tag(&entry.digest))
        })?;
        *self.0.lock() = tail;
        Ok(())
    }

    /// Adds the committed entries that follow those already covered.
    pub fn extend(&self, entries: &[Entry]) {
        self.0
            .lock()
            .tags
            .extend(entries.iter().map(|entry| tag(&entry.digest)));
    }

    pub fn has_full_segment(&self) -> bool {
        self.0.lock().tags.len() as u64 >= SEGMENT
    }

    /// Writes out the oldest full segment, unless another replica has.
    pub fn flush(&self, store: &mut Store) -> Result<()> {
        let start = self.0.lock().start;
        store.write(|store, row| {
            if row.indexed == start {
                self.write_segment(store)
            } else {
                Ok(())
            }
        })?;
        self.forget_segment();
        Ok(())
    }

    pub(super) fn write_segment(&self, store: &mut Store) -> Result<()> {
        let mut buckets = vec![Vec::new(); 256];
        let tail = self.0.lock();
        for ([bucket, rest @ ..], offset) in tail.tags.iter().zip(0..=u16::MAX) {
            buckets[usize::from(*bucket)].extend(rest.iter().chain(&offset.to_be_bytes()));
        }
        let start = tail.start;
        drop(tail);
        for (slots, bucket) in buckets.iter().zip(0..=u8::MAX) {
            let row = [row_id(bucket, start / SEGMENT).into(), Param::Bytes(slots)];
            store
                .database
                .execute("INSERT INTO digests VALUES ($1, $2)", &row)?;
        }
        store
            .database
            .execute("UPDATE head SET indexed = $1", &[(start + SEGMENT).into()])
            .map(drop)
    }

    pub(super) fn forget_segment(&self) {
        let mut tail = self.0.lock();
        tail.tags.drain(..SEGMENT as usize);
        tail.start += SEGMENT;
    }

    /// The earliest entry in `span` that has this digest and is `wanted`.
    pub fn find(
        &self,
        store: &mut Store,
        digest: Digest,
        span: Range<u64>,
        wanted: impl Fn(&Entry) -> bool,
    ) -> Result<Option<(u64, Entry)>> {
        let sought = tag(&digest);
        let tail = self.0.lock();
        let (stored, recent) = (
            span.start..span.end.min(tail.start),
            span.start.max(tail.start)..span.end.min(tail.end()),
        );
        let recent: Vec<_> = recent
            .filter(|index| tail.tags[(index - tail.start) as usize] == sought)
            .collect();
        drop(tail);

        let [bucket, rest @ ..] = sought;
        let (first, end) = (
            row_id(bucket, stored.start / SEGMENT),
            row_id(bucket, stored.end.div_ceil(SEGMENT)),
        );
        let sql = "SELECT id, slots FROM digests WHERE id >= $1 AND id < $2 ORDER BY id";
        let rows = if stored.is_empty() {
            Vec::new()
        } else {
            store.database.query(sql, &[first.into(), end.into()])?
        };
        if !stored.is_empty() && rows.len() as u64 != end - first {
            return Err(super::damaged("rows of the digest index are missing"));
        }
        let mut search = |index: u64| {
            let entry = span
                .contains(&index)
                .then(|| store.entry(index))
                .transpose();
            entry
                .map(|entry| {
                    entry
                        .filter(|entry| entry.digest == digest && wanted(entry))
                        .map(|entry| (index, entry))
                })
                .transpose()
        };
        for row in &rows {
            let base = (row.number(0)? - row_id(bucket, 0)) * SEGMENT;
            let slots = row
                .bytes(1)?
                .as_chunks::<6>()
                .0
                .iter()
                .filter(|slot| slot.starts_with(&rest));
            if let Some(found) = slots
                .map(|slot| base + u64::from(u16::from_be_bytes([slot[4], slot[5]])))
                .find_map(&mut search)
            {
                return found.map(Some);
            }
        }
        recent.into_iter().find_map(search).transpose()
    }
}
