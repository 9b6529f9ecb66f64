//! On PostgreSQL, a writer that is alive and slow lets go of the head too.

use std::{thread, time::Duration};

use super::fixtures::{add, on_postgres};
use crate::store::{Location, Store, StoreError, postgres::PostgresFailure};

fn new_store(location: &Location) -> Store {
    let created = location.create::<_, StoreError>(true, |_| Ok(()));
    created.unwrap();
    location.open().unwrap()
}

/// Never pauses for long enough to count as idle, and ends after the limit on holding the head.
fn dawdle(store: &mut Store) -> Result<(), StoreError> {
    for _ in 0..30 {
        thread::sleep(Duration::from_millis(200));
        store.head()?;
    }
    Ok(())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_of_many_slow_steps_is_given_up() {
    on_postgres(|location| {
        let mut store = new_store(location);
        let slow = store.write(|store, _| dawdle(store));
        assert!(matches!(
            slow,
            Err(StoreError::Postgres(PostgresFailure::HeldTooLong))
        ));
        add(&mut store, 0..1).unwrap();
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_long_statement_does_not_keep_the_head_after_its_writer_has_left() {
    on_postgres(|location| {
        let mut store = new_store(location);
        let slow = store.write(|store, _| store.database.script("SELECT pg_sleep(600)"));
        assert!(slow.is_err());
        add(&mut store, 0..1).unwrap();
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn making_a_store_may_take_longer() {
    on_postgres(|location| location.create(true, dawdle).unwrap());
}
