//! The last step of catching up: takes the cosigned checkpoints and stamps that are newer than the backup.

use pith_signer::{
    ledger::Offline,
    store::{Listed, Shelf, Store, StoreError},
};
use pith_signer_audit::{self as audit, Site, internal::Lists};
use pith_signer_core::{anchor::Stamp, log::Checkpoint};
use pith_signer_terminal as terminal;

use crate::error::Result;

/// In each commit, few enough that PostgreSQL never takes the writer for a frozen one.
const STEP: usize = 64;

/// They are no part of the log, so a list that cannot be read does not stop a restore.
pub fn run(ledger: &mut Offline, site: &Site) -> Result<()> {
    let history = ledger.state().history.clone();
    let size = ledger.state().head.size;
    let store = ledger.store();
    if !store.has_vouchers()? {
        return Ok(());
    }
    let is_ours = |checkpoint: &Checkpoint| history.checkpoint_signer(checkpoint).is_log_key();
    let largest = take(store, site, size, is_ours)?;
    let newest = store.newest_witnessed()?.map(|newest| newest.head().size);
    if let Some(largest) = largest.filter(|largest| Some(largest.head().size) > newest) {
        store.write(|store, _| store.set_newest_witnessed(&largest))?;
    }
    take::<Stamp>(store, site, size, |_| true)?;
    Ok(())
}

/// Returns the largest that was taken.
fn take<V: Listed>(
    store: &mut Store,
    site: &Site,
    size: u64,
    is_ours: impl Fn(&V) -> bool,
) -> Result<Option<V>> {
    let size_of = |voucher: Option<V>| voucher.map_or(0, |voucher| voucher.head().size);
    let settled = size_of(store.last_voucher(Shelf::Settled)?);
    let recent = size_of(store.last_voucher(Shelf::Recent)?);
    let offered = match offered::<V>(site, size, settled, recent) {
        Ok(offered) => offered,
        Err(error) => {
            terminal::note(format_args!(
                "warning: some cosignatures or anchors were not taken: {error}"
            ));
            return Ok(None);
        }
    };
    let mut taken = Vec::new();
    let mut tiles = store.reader(size);
    for (shelf, voucher) in offered {
        let head = voucher.head();
        if is_ours(&voucher) && tiles.tree(head.size)?.head() == head {
            taken.push((shelf, voucher));
        }
    }
    drop(tiles);
    for step in taken.chunks(STEP) {
        store.write(|store, _| step.iter().try_for_each(|item| put(store, item)))?;
    }
    let taken = taken.into_iter().map(|(_, voucher)| voucher);
    Ok(taken.max_by_key(|voucher| voucher.head().size))
}

/// What the site lists past the store's own, and within its log.
fn offered<V: Listed>(
    site: &Site,
    size: u64,
    own_settled: u64,
    own_recent: u64,
) -> Result<Vec<(Shelf, V)>, audit::Error> {
    let mut lists = Lists::<V>::new(site, size);
    let mut recent = lists.recent()?.to_vec();
    let settled = lists.settled(own_settled)?;
    let last_settled = settled.last().map_or(own_settled, |last| last.head().size);
    let new = last_settled.max(own_recent) + 1..=size;
    recent.retain(|voucher| new.contains(&voucher.head().size));
    let settled = settled.into_iter().map(|voucher| (Shelf::Settled, voucher));
    let recent = recent.into_iter().map(|voucher| (Shelf::Recent, voucher));
    Ok(settled.chain(recent).collect())
}

fn put<V: Listed>(store: &mut Store, (shelf, voucher): &(Shelf, V)) -> Result<(), StoreError> {
    match shelf {
        Shelf::Settled => store.settle(voucher),
        Shelf::Recent => store.put_voucher(Shelf::Recent, voucher),
    }
}
