//! Writing to a store, and reading back.

use std::thread;

use pith_signer_core::{
    log::{Entry, Head, Tree, root_of},
    time::Time,
};
use pith_signer_secrets::private_key::PrivateKey;

use super::fixtures::{add, caller, empty, entry};
use crate::store::{
    Append, Damage, Index, Location, Store, StoreError, StoredKey,
    index::SEGMENT,
    testing::{Fault, NextFault},
};

on_both_databases!(
    a_store_is_made_whole_once_and_never_by_opening,
    a_newer_format_is_refused,
    entries_callers_and_roots_read_back_at_every_boundary,
    an_append_after_a_stale_head_is_refused,
    a_failed_commit_lands_whole_or_not_at_all,
    writers_at_once_take_turns,
    the_index_finds_the_earliest_entry_in_memory_and_on_disk,
    a_missing_row_is_reported_as_damage,
    keys_are_kept_rewrapped_and_deleted,
);

fn create(location: &Location, trial: bool) -> Result<(), StoreError> {
    location.create(trial, |_| Ok(()))
}

fn head_over(entries: &[Entry]) -> Head {
    let leaves: Vec<_> = entries.iter().map(Entry::leaf_hash).collect();
    Head {
        size: leaves.len() as u64,
        root: root_of(&leaves),
    }
}

fn head_of(size: u64) -> Head {
    let entries: Vec<_> = (0..size).map(entry).collect();
    head_over(&entries)
}

#[track_caller]
fn damage<T>(result: Result<T, StoreError>) -> Damage {
    match result.err() {
        Some(StoreError::Damaged(damage)) => damage,
        other => panic!("{other:?} is not damage"),
    }
}

fn a_store_is_made_whole_once_and_never_by_opening(location: &Location) {
    assert!(matches!(location.open(), Err(StoreError::Missing { .. })));
    let failed = location.create::<(), _>(true, |_| Err(StoreError::DiskFull));
    assert!(matches!(failed, Err(StoreError::DiskFull)));
    assert!(!location.exists().unwrap());
    create(location, true).unwrap();
    assert!(matches!(create(location, false), Err(StoreError::Exists)));
    assert!(location.open().unwrap().is_trial().unwrap());
}

fn a_newer_format_is_refused(location: &Location) {
    let raise = "UPDATE format SET version = version + 2";
    empty(location).database.script(raise).unwrap();
    let error = location.open().err().unwrap();
    assert!(error.to_string().contains("upgrade signerd"), "{error}");
}

fn entries_callers_and_roots_read_back_at_every_boundary(location: &Location) {
    let mut store = empty(location);
    let sizes = [0, 1, 2, 255, 256, 257, 700, 4096, 4100];
    for pair in sizes.windows(2) {
        add(&mut store, pair[0]..pair[1]).unwrap();
    }
    let mut store = location.open().unwrap();
    assert_eq!(store.head().unwrap().head, head_of(4100));
    for size in sizes {
        assert_eq!(store.reader(4100).tree(size).unwrap().head(), head_of(size));
        let span = size / 3..size;
        let mut expected = span.clone();
        let scanned = store.scan(span, |index, found, called| {
            assert_eq!(Some(index), expected.next());
            assert_eq!(found, entry(index));
            assert_eq!(called, caller(index));
        });
        scanned.unwrap();
        assert!(expected.is_empty());
    }
    let since = |micros| Time::from_micros(micros).unwrap();
    assert_eq!(
        [0, 128, 9999].map(|micros| store.first_since(since(micros), 4100).unwrap()),
        [0, 256, 4100]
    );
}

fn an_append_after_a_stale_head_is_refused(location: &Location) {
    let mut store = empty(location);
    add(&mut store, 0..3).unwrap();
    let mut forked = Tree::default();
    for number in 10..13 {
        forked.push(entry(number).leaf_hash(), drop);
    }
    for tree in [Tree::default(), forked] {
        let mut append = Append::after(tree);
        append.push(entry(3), "");
        let appended = store.write(|store, _| store.append(&append));
        assert!(matches!(appended, Err(StoreError::HeadMoved)));
    }
    assert_eq!(store.head().unwrap().head, head_of(3));
}

fn a_failed_commit_lands_whole_or_not_at_all(location: &Location) {
    let next = NextFault::default();
    let mut store = empty(location).with_faults(&next);
    for (fault, size) in [(Fault::Lost, 0), (Fault::LandedButFailed, 600)] {
        *next.lock() = Some(fault);
        assert!(add(&mut store, 0..600).is_err());
        assert_eq!(store.head().unwrap().head, head_of(size));
    }
    add(&mut store, 600..601).unwrap();
    assert_eq!(store.reader(601).tree(601).unwrap().head(), head_of(601));
}

fn writers_at_once_take_turns(location: &Location) {
    let mut store = empty(location);
    thread::scope(|scope| {
        for writer in 0..3 {
            let mut store = location.open().unwrap();
            scope.spawn(move || {
                for round in 0..10 {
                    let start = writer * 100 + round * 10;
                    add(&mut store, start..start + 10).unwrap();
                }
            });
        }
    });
    let head = store.head().unwrap().head;
    let entries = store.entries(0..300).unwrap();
    assert_eq!(head, head_over(&entries));
    assert!((0..300).all(|number| entries.contains(&entry(number))));
}

fn the_index_finds_the_earliest_entry_in_memory_and_on_disk(location: &Location) {
    let mut store = empty(location);
    let size = SEGMENT + 20;
    for start in (0..SEGMENT).step_by(4096) {
        add(&mut store, start..start + 4096).unwrap();
    }
    add(&mut store, SEGMENT..SEGMENT + 10).unwrap();
    add(&mut store, 0..10).unwrap();
    let check = |index: &Index, store: &mut Store| {
        let mut find = |number, span| {
            index
                .find(store, entry(number).digest, span, |_| true)
                .unwrap()
                .map(|found| found.0)
        };
        for number in [0, 5, 256, SEGMENT - 1, SEGMENT, SEGMENT + 9] {
            assert_eq!(find(number, 0..size), Some(number));
        }
        assert_eq!(find(5, 6..size), Some(SEGMENT + 15));
        assert_eq!(find(SEGMENT, 0..SEGMENT), None);
        assert_eq!(find(u64::from(u32::MAX), 0..size), None);
    };
    let [ours, replica, restarted] = [(); 3].map(|()| Index::default());
    for index in [&ours, &replica] {
        index.load(&mut store, 0, size).unwrap();
        check(index, &mut store);
    }
    for index in [&ours, &replica] {
        index.flush(&mut store).unwrap();
        assert!(!index.has_full_segment());
        // With less than a segment left, a second one does nothing.
        index.flush(&mut store).unwrap();
        check(index, &mut store);
    }
    assert_eq!(store.head().unwrap().indexed, SEGMENT);
    restarted.load(&mut store, SEGMENT, size).unwrap();
    check(&restarted, &mut store);
}

fn a_missing_row_is_reported_as_damage(location: &Location) {
    let mut store = empty(location);
    add(&mut store, 0..600).unwrap();
    store
        .database
        .script("DELETE FROM chunks WHERE start = 256; DELETE FROM nodes")
        .unwrap();
    assert_eq!(damage(store.entries(0..600)), Damage::MissingEntry(256));
    assert_eq!(damage(store.entry(300)), Damage::MissingEntry(300));
    let tree = store.reader(600).tree(512);
    assert!(matches!(damage(tree), Damage::IncompleteTile(_)));
}

fn keys_are_kept_rewrapped_and_deleted(location: &Location) {
    let mut store = empty(location);
    let public = PrivateKey::from_seed(&[7; 32]).public();
    for wrapped in [vec![1; 89], vec![2; 89]] {
        let key = StoredKey { public, wrapped };
        store.write(|store, _| store.put_key(&key)).unwrap();
        let [kept] = &store.keys().unwrap()[..] else {
            panic!("there is not just one key");
        };
        assert_eq!(kept.public, public);
        assert_eq!(kept.wrapped, key.wrapped);
    }
    store.write(|store, _| store.delete_key(public)).unwrap();
    assert!(store.scrub().unwrap());
    assert!(store.keys().unwrap().is_empty());
}
