//! One suite, run against both databases.

use std::{ops::Range, thread};

use pith_signer_core::{
    digest::Digest,
    log::{Entry, EntryKind, Head, Tree, root_of},
    public_key::{Fingerprint, Signature},
    time::Time,
};
use pith_signer_harness::{Postgres, Sandbox};
use pith_signer_secrets::private_key::PrivateKey;

use super::{
    index::SEGMENT,
    testing::{Fault, NextFault},
    *,
};
use crate::{refusal::Reason, settings};

macro_rules! suite {
    ($($case:ident),+ $(,)?) => {
        mod sqlite {
            $(#[test]
            fn $case() {
                let sandbox = super::Sandbox::new();
                super::$case(&super::Location::Sqlite(sandbox.path("store.sqlite")));
            })+
        }

        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL"]
            fn $case() {
                let server = super::Postgres::new();
                super::$case(&super::on_postgres(&server));
            })+
        }
    };
}

suite!(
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

fn on_postgres(server: &Postgres) -> Location {
    let settings = settings::Postgres {
        url: server.url("postgres"),
        password_file: None,
        ca_file: None,
    };
    Location::Postgres(Server::new(&settings).unwrap().into())
}

fn entry(number: u64) -> Entry {
    let (time, digest) = (
        Time::from_micros(number as i64 / 2).unwrap(),
        Digest::of(number.to_be_bytes()),
    );
    Entry {
        kind: EntryKind::Receipt,
        time,
        key: Fingerprint([1; 16]),
        digest,
        signature: Signature([2; 64]),
    }
}

fn empty(location: &Location) -> Store {
    location.create(false, |_| Ok(())).unwrap()
}

fn caller(number: u64) -> &'static str {
    ["a", "a", "builder-b", ""][number as usize % 4]
}

fn add(store: &mut Store, numbers: Range<u64>) -> Result<()> {
    store.write(|store, row| {
        let mut append = Append::after(store.reader(row.head.size).tree(row.head.size)?);
        numbers.for_each(|number| append.push(entry(number), caller(number)));
        store.append(&append)
    })
}

fn head_of(size: u64) -> Head {
    Head {
        size,
        root: root_of(
            &(0..size)
                .map(|number| entry(number).leaf_hash())
                .collect::<Vec<_>>(),
        ),
    }
}

fn a_store_is_made_whole_once_and_never_by_opening(location: &Location) {
    assert!(
        location
            .open()
            .err()
            .unwrap()
            .message
            .contains("there is no store")
    );
    assert!(
        location
            .create(true, |_| Err(Reason::InvalidRequest.because("no")))
            .is_err()
    );
    assert!(!location.exists().unwrap());
    location.create(true, |_| Ok(())).unwrap();
    assert_eq!(
        location.create(false, |_| Ok(())).err().unwrap().reason,
        Reason::ChangeRefused
    );
    assert!(location.open().unwrap().is_trial().unwrap());
}

fn a_newer_format_is_refused(location: &Location) {
    empty(location)
        .database
        .script("UPDATE format SET version = version + 1")
        .unwrap();
    assert!(
        location
            .open()
            .err()
            .unwrap()
            .message
            .contains("upgrade signerd")
    );
}

fn entries_callers_and_roots_read_back_at_every_boundary(location: &Location) {
    let (mut store, sizes) = (empty(location), [0, 1, 2, 255, 256, 257, 700, 4096, 4100]);
    for pair in sizes.windows(2) {
        add(&mut store, pair[0]..pair[1]).unwrap();
    }
    let mut store = location.open().unwrap();
    assert_eq!(store.head().unwrap().head, head_of(4100));
    for size in sizes {
        assert_eq!(store.reader(4100).tree(size).unwrap().head(), head_of(size));
        let mut seen = Vec::new();
        store
            .scan(size / 3..size, |index, entry, caller| {
                seen.push((index, entry, caller.to_owned()))
            })
            .unwrap();
        assert_eq!(
            seen,
            (size / 3..size)
                .map(|index| (index, entry(index), caller(index).into()))
                .collect::<Vec<_>>()
        );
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
    (10..13).for_each(|number| forked.push(entry(number).leaf_hash(), drop));
    for tree in [Tree::default(), forked] {
        let mut append = Append::after(tree);
        append.push(entry(3), "");
        assert!(
            store
                .write(|store, _| store.append(&append))
                .unwrap_err()
                .message
                .contains("moved on")
        );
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
                (0..10).for_each(|round| {
                    add(
                        &mut store,
                        writer * 100 + round * 10..writer * 100 + round * 10 + 10,
                    )
                    .unwrap()
                })
            });
        }
    });
    let (head, entries) = (store.head().unwrap().head, store.entries(0..300).unwrap());
    assert_eq!(
        head,
        Head {
            size: 300,
            root: root_of(&entries.iter().map(Entry::leaf_hash).collect::<Vec<_>>())
        }
    );
    assert!((0..300).all(|number| entries.contains(&entry(number))));
}

fn the_index_finds_the_earliest_entry_in_memory_and_on_disk(location: &Location) {
    let (mut store, size) = (empty(location), SEGMENT + 20);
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
    assert!(
        store
            .entries(0..600)
            .unwrap_err()
            .message
            .contains("entry 256 is missing")
    );
    assert_eq!(store.entry(300).unwrap_err().reason, Reason::StoreDamaged);
    assert_eq!(
        store.reader(600).tree(512).unwrap_err().reason,
        Reason::StoreDamaged
    );
}

fn keys_are_kept_rewrapped_and_deleted(location: &Location) {
    let (mut store, public) = (empty(location), PrivateKey::from_seed(&[7; 32]).public());
    for wrapped in [vec![1; 89], vec![2; 89]] {
        store
            .write(|store, _| {
                store.put_key(&StoredKey {
                    public,
                    wrapped: wrapped.clone(),
                })
            })
            .unwrap();
        assert_eq!(store.key(public).unwrap().unwrap().wrapped, wrapped);
    }
    store.write(|store, _| store.delete_key(public)).unwrap();
    assert!(store.scrub().unwrap());
    assert!(store.keys().unwrap().is_empty());
}
