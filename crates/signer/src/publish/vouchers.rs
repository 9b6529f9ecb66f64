//! Reads what outsiders have said of the log, and makes from it one entry's proof or anchor.

use pith_signer_core::{
    anchor::{Anchor, Stamp},
    digest::Digest,
    log::{Checkpoint, Head, Proof},
    voucher::{Page, Voucher},
};

use super::{error::PublishError, reader::Reader};
use crate::store::{Damage, Listed, Shelf, Store, StoreError};

impl Reader {
    pub fn page<V: Listed>(&self, page: Page) -> Result<Vec<V>, PublishError> {
        self.with_vouchers(|store| store.page(page))
    }

    pub fn newest_witnessed(&self) -> Result<Option<Checkpoint>, PublishError> {
        self.with_vouchers(Store::newest_witnessed)
    }

    /// The same entry's proof, under the earliest cosigned checkpoint that covers it.
    pub fn witnessed_proof(&self, logged: Proof) -> Result<Option<Proof>, PublishError> {
        self.with_vouchers(|store| {
            let Some(checkpoint) = covering::<Checkpoint>(store, logged.index, 1)?.next() else {
                return Ok(None);
            };
            Ok(Some(Proof {
                path: path_under(store, &logged, checkpoint.head())?,
                checkpoint,
                ..logged
            }))
        })
    }

    /// By the earliest stamp that covers the entry and is in Bitcoin, or else by one that is pending.
    pub fn anchor(&self, logged: Proof) -> Result<Option<Anchor>, PublishError> {
        self.with_vouchers(|store| {
            let stamps = covering::<Stamp>(store, logged.index, Page::Recent.capacity())?;
            let Some(stamp) = stamps.min_by_key(|stamp| !stamp.is_in_bitcoin()) else {
                return Ok(None);
            };
            let path = path_under(store, &logged, stamp.head())?;
            Ok(Anchor::new(logged.entry, logged.index, &path, &stamp))
        })
    }

    /// A store that has no table for them has none.
    fn with_vouchers<T: Default>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T, StoreError>,
    ) -> Result<T, PublishError> {
        self.with_store(|store| {
            if !store.has_vouchers()? {
                return Ok(T::default());
            }
            work(store)
        })
    }
}

/// The first that is settled, and the first `limit` that are not, smallest first.
fn covering<V: Listed>(
    store: &mut Store,
    index: u64,
    limit: usize,
) -> Result<std::vec::IntoIter<V>, StoreError> {
    // In this order, so that one which is settled meanwhile is not missed.
    let mut vouchers = store.vouchers::<V>(Shelf::Recent, index, limit)?;
    vouchers.extend(store.vouchers(Shelf::Settled, index, 1)?);
    vouchers.sort_by_key(|voucher| voucher.head().size);
    Ok(vouchers.into_iter())
}

fn path_under(store: &mut Store, logged: &Proof, head: Head) -> Result<Vec<Digest>, StoreError> {
    let path = store.reader(head.size).path(logged.index, head.size)?;
    let proved = head.prefix_through(logged.index, logged.entry.leaf_hash(), &path);
    proved.ok_or(Damage::NotUnderRoot(logged.index))?;
    Ok(path)
}
