//! A reader's view of what another ledger commits, with no tick to help it.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
};

use tokio::runtime::Runtime;

use super::rig::*;
use crate::{
    ledger::{LedgerError, Seen, rollover::When},
    store::StoreStatus,
};

#[test]
fn a_reader_has_every_commit_before_its_request_and_the_head_file_has_too() {
    let mut rig = Rig::new();
    let (replica, setup) = rig.replica();
    let reader = replica.head_reader(rig.location.clone());
    let runtime = Runtime::new().unwrap();
    for round in 0..20 {
        rig.sign().unwrap();
        if round % 5 == 0 {
            rig.rotate(When::Now).unwrap();
        }
        let snapshot = runtime.block_on(reader.current()).unwrap();
        assert_eq!(snapshot.head, rig.head());
        assert_eq!(snapshot.history().pin(), rig.history().pin());
        let seen = Seen::read(&setup.head_file).unwrap().unwrap();
        assert_eq!(seen.head, rig.head());
    }
}

#[test]
fn a_reader_that_races_its_own_ledger_disturbs_neither_signing_nor_the_index() {
    let mut rig = Rig::new();
    let reader = rig.ledger.head_reader(rig.location.clone());
    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            let runtime = Runtime::new().unwrap();
            while !done.load(Relaxed) {
                let _ = runtime.block_on(reader.current());
            }
        });
        let outcome = (0..300).try_for_each(|round| {
            rig.sign()?;
            match round % 50 {
                0 => rig.rotate(When::Now).map(drop),
                _ => rig.ledger.tick(),
            }
        });
        done.store(true, Relaxed);
        outcome.unwrap();
    });
    rig.audit();
    let mut store = rig.location.open().unwrap();
    let digests = &rig.ledger.published().index;
    for &(index, entry) in &rig.released {
        let found = digests.find(&mut store, entry.digest, 0..u64::MAX, |_| true);
        assert_eq!(found.unwrap(), Some((index, entry)));
    }
}

#[test]
fn a_reader_that_is_a_long_way_behind_waits_for_its_ledger() {
    let mut rig = Rig::new();
    let (mut replica, _) = rig.replica();
    let reader = replica.head_reader(rig.location.clone());
    let mut batch = rig.batch().unwrap();
    batch.signed = batch.signed.repeat(70_000);
    rig.log(batch).unwrap();
    let runtime = Runtime::new().unwrap();
    let waited_in_vain = runtime.block_on(reader.current());
    assert!(matches!(waited_in_vain, Err(LedgerError::Stalled)));
    replica.tick().unwrap();
    assert_eq!(runtime.block_on(reader.current()).unwrap().head, rig.head());
}

#[test]
fn a_reader_that_is_dropped_has_let_go_of_custody() {
    let rig = Rig::new();
    let holders = Arc::strong_count(rig.setup.new_keys.custody());
    drop(rig.ledger.head_reader(rig.location.clone()));
    assert_eq!(Arc::strong_count(rig.setup.new_keys.custody()), holders);
}

#[test]
fn a_key_that_still_cannot_be_opened_leaves_the_signed_checkpoint_in_place() {
    let mut rig = Rig::new();
    let active = rig.history().active().public;
    let mut store = rig.location.open().unwrap();
    store.write(|store, _| store.delete_key(active)).unwrap();
    rig.restart();
    let before = rig.ledger.published().snapshot();
    rig.ledger.tick().unwrap_err();
    assert!(Arc::ptr_eq(&before, &rig.ledger.published().snapshot()));
}

#[test]
fn a_store_that_may_be_behind_is_never_called_current() {
    let rig = Rig::new();
    let reader = rig.ledger.head_reader(rig.location.clone());
    let mut store = rig.location.open().unwrap();
    let held_back = store.write(|store, _| store.set_status(StoreStatus::Behind));
    held_back.unwrap();
    let current = Runtime::new().unwrap().block_on(reader.current());
    assert!(matches!(current, Err(LedgerError::Behind)));
}
