//! The index from digest to entry.
//!
//! A row for each digest would dirty a page for each signature. Instead the newest entries are indexed
//! in memory, and each full segment is written once, as 256 rows: one for each bucket of digests.
//! A lookup reads one bucket's rows, which lie together.

use std::ops::Range;

use parking_lot::Mutex;
use pith_signer_core::{digest::Digest, log::Entry};

use super::{
    database::Param,
    error::{Damage, Result},
    transaction::Store,
};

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
        // A commit since the decision to flush may have loaded the index again.
        if !self.has_full_segment() {
            return Ok(());
        }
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
        let insert = |bucket: u8| {
            let id = row_id(bucket, start / SEGMENT);
            let row = vec![id.into(), Param::Bytes(&buckets[usize::from(bucket)])];
            ("INSERT INTO digests VALUES ($1, $2)", row)
        };
        let inserts: Vec<_> = (0..=u8::MAX).map(insert).collect();
        if !store.database.execute_all(&inserts)? {
            return Err(Damage::MissingIndexRows.into());
        }
        store
            .database
            .execute("UPDATE head SET indexed = $1", &[(start + SEGMENT).into()])?;
        Ok(())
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
        for index in self.candidates(store, digest, span)? {
            let entry = store.entry(index)?;
            if entry.digest == digest && wanted(&entry) {
                return Ok(Some((index, entry)));
            }
        }
        Ok(None)
    }

    /// The indexes in `span` of every entry that has this digest, and of a few that do not, in order.
    pub fn candidates(
        &self,
        store: &mut Store,
        digest: Digest,
        span: Range<u64>,
    ) -> Result<Vec<u64>> {
        let sought = tag(&digest);
        let tail = self.0.lock();
        let in_store = span.start..span.end.min(tail.start);
        let in_memory = span.start.max(tail.start)..span.end.min(tail.end());
        let recent: Vec<_> = in_memory
            .filter(|index| tail.tags[(index - tail.start) as usize] == sought)
            .collect();
        drop(tail);

        Ok([stored_with_tag(store, sought, in_store)?, recent].concat())
    }
}

/// The indexes in `span`, which the store's rows cover, of the entries with this tag.
fn stored_with_tag(store: &mut Store, tag: Tag, span: Range<u64>) -> Result<Vec<u64>> {
    if span.is_empty() {
        return Ok(Vec::new());
    }
    let [bucket, rest @ ..] = tag;
    let segments = span.start / SEGMENT..span.end.div_ceil(SEGMENT);
    let first = row_id(bucket, segments.start);
    let end = row_id(bucket, segments.end);
    let rows = store.database.query(
        "SELECT slots FROM digests WHERE id >= $1 AND id < $2 ORDER BY id",
        &[first.into(), end.into()],
    )?;
    if rows.len() as u64 != end - first {
        return Err(Damage::MissingIndexRows.into());
    }
    let mut indexes = Vec::new();
    for (row, segment) in rows.iter().zip(segments) {
        let (slots, _) = row.bytes(0)?.as_chunks::<6>();
        for &[ref slot_tag @ .., high, low] in slots {
            let index = segment * SEGMENT + u64::from(u16::from_be_bytes([high, low]));
            if *slot_tag == rest && span.contains(&index) {
                indexes.push(index);
            }
        }
    }
    Ok(indexes)
}
