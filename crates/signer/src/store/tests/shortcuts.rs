//! The commits that PostgreSQL makes in fewer round trips.

use std::{ops::Range, time::Duration};

use pith_signer_core::{log::Tree, time::Time};

use super::fixtures::*;
use crate::store::{Append, Location, Store, StoreError, StoreStatus};

const HOUR: Duration = Duration::from_secs(3600);

/// To follow the entries below `numbers`.
fn append_of(numbers: Range<u64>) -> Append {
    let mut tree = Tree::default();
    (0..numbers.start).for_each(|number| tree.push(entry(number).leaf_hash(), drop));
    let mut append = Append::after(tree);
    numbers.for_each(|number| append.push(entry(number), caller(number)));
    append
}

fn now(store: &mut Store) -> Time {
    store.head().unwrap().now.unwrap()
}

fn at_once(store: &mut Store, append: &Append) -> bool {
    let any_time = Time::EPOCH..Time::of(std::time::SystemTime::now()).plus(HOUR);
    store.append_at_once(append, any_time).unwrap()
}

#[test]
#[ignore = "needs PostgreSQL"]
fn each_way_of_appending_stores_the_same() {
    let spans = [0..1, 1..255, 255..256, 256..900];
    let stored_by = |write: fn(&mut Store, &Append)| {
        let mut stored = Contents::new();
        on_postgres(|location: &Location| {
            let mut store = empty(location);
            for span in spans.clone() {
                write(&mut store, &append_of(span));
            }
            stored = contents(location);
        });
        stored
    };
    let plainly = stored_by(|store, append| store.write(|store, _| store.append(append)).unwrap());
    assert_eq!(plainly["nodes.id"].len(), 3);
    let last =
        stored_by(|store, append| store.write(|store, _| store.append_last(append)).unwrap());
    assert_eq!(last, plainly);
    assert_eq!(
        stored_by(|store, append| assert!(at_once(store, append))),
        plainly
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_at_once_changes_nothing_unless_every_condition_holds() {
    on_postgres(|location| {
        let mut store = empty(location);
        add(&mut store, 0..3).unwrap();
        let before = contents(location);
        for append in [append_of(3..4), append_of(3..600)] {
            let now = now(&mut store);
            for clock in [Time::EPOCH..now, now.plus(HOUR)..now.plus(2 * HOUR)] {
                assert!(!store.append_at_once(&append, clock).unwrap());
            }
            let behind = format!("UPDATE head SET standing = {}", StoreStatus::Behind as u64);
            for (change, undo) in [
                (&*behind, "UPDATE head SET standing = 0"),
                (
                    "UPDATE head SET standing = 32",
                    "UPDATE head SET standing = 0",
                ),
                (
                    "UPDATE format SET version = 99",
                    "UPDATE format SET version = 1",
                ),
            ] {
                store.database.script(change).unwrap();
                assert!(!at_once(&mut store, &append), "{change}");
                store.database.script(undo).unwrap();
            }
        }
        let mut forked = Append::after(append_of(0..2).tree().clone());
        forked.push(entry(9), "");
        let mut after_the_fork = Append::after(forked.tree().clone());
        after_the_fork.push(entry(3), "");
        for stale in [forked, after_the_fork, append_of(4..600)] {
            assert!(!at_once(&mut store, &stale));
            let locked = store.write(|store, _| store.append_last(&stale));
            assert!(matches!(locked, Err(StoreError::HeadMoved)));
        }
        assert_eq!(contents(location), before);
        assert!(at_once(&mut store, &append_of(3..4)));

        let long = append_of(4..3000);
        assert!(!at_once(&mut store, &long));
        store.write(|store, _| store.append_last(&long)).unwrap();
        assert_eq!(store.head().unwrap().head, long.tree().head());
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn locking_the_head_reads_a_short_way_ahead() {
    on_postgres(|location| {
        let mut store = empty(location);
        for span in [0..3, 3..5, 5..600, 600..20_000] {
            add(&mut store, span).unwrap();
        }
        let mut read = |size, span: Range<u64>| {
            let ahead =
                store.write_after(size, |_, _, ahead| Ok::<_, StoreError>(ahead.entries(span)));
            ahead.unwrap()
        };
        assert_eq!(read(3, 3..600), Some((3..600).map(entry).collect()));
        assert_eq!(read(3, 5..7), Some(vec![entry(5), entry(6)]));
        assert_eq!(read(3, 2..5), None);
        assert_eq!(read(3, 3..20_000), None);
        assert_eq!(read(20_000, 20_000..20_001), None);
    });
}
