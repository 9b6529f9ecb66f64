//! Migrations that exist only here, applied to the store that the first release wrote.

use std::{
    sync::{Barrier, mpsc},
    thread,
};

use pith_signer_harness::eventually;

use super::fixtures::{add, connect_as, contents, install_sample};
use crate::store::{
    Location, Store, StoreError,
    database::Access,
    migrations::SCHEMA,
    schema::{Migration, Schema},
    sqlite::Mode,
};

const fn migration(sql: &'static str, format: u64) -> Migration {
    Migration {
        sql,
        format,
        copy: |_, _| Ok(()),
    }
}

/// None of these can be applied twice.
const ADD_TABLE: Migration = migration(
    "CREATE TABLE notes (id INT PRIMARY KEY, text BYTES ); INSERT INTO notes VALUES (1, NULL)",
    1,
);
const RAISE_FORMAT: Migration = migration("INSERT INTO notes VALUES (2, NULL)", 2);
const FAIL_HALFWAY: Migration = migration("DELETE FROM nodes; SELECT 1 FROM nowhere", 2);

const FIRST: Schema = Schema(&[]);
const COMPATIBLE: Schema = Schema(&[ADD_TABLE]);
const INCOMPATIBLE: Schema = Schema(&[ADD_TABLE, RAISE_FORMAT]);

on_both_databases!(
    the_sample_is_whole_after_the_real_migrations,
    migrations_are_applied_once_in_order_and_touch_nothing_else,
    a_new_store_has_every_migration,
    a_migration_that_fails_undoes_those_before_it,
    replicas_that_start_together_migrate_once,
    an_older_replica_carries_on_while_the_format_stays,
    an_older_replica_stops_when_the_format_rises,
);

fn migrate(schema: Schema, location: &Location) -> Result<(), StoreError> {
    schema.migrate(&mut connect_as(schema, location, Mode::Live))
}

fn assert_whole(store: &mut Store) {
    let row = store.head().unwrap();
    let history = store.history(None, row.statements).unwrap();
    store.check_log(&history, row.head).unwrap();
    assert_eq!(history.next_sequence(), 7);
}

#[track_caller]
fn assert_too_new<T>(result: Result<T, StoreError>) {
    let error = result.err().expect("it is refused");
    assert!(
        matches!(error, StoreError::NewerFormat { found: 2, known: 1 }),
        "{error}"
    );
}

fn the_sample_is_whole_after_the_real_migrations(location: &Location) {
    install_sample(location);
    migrate(SCHEMA, location).unwrap();
    assert_whole(&mut location.open().unwrap());
}

fn migrations_are_applied_once_in_order_and_touch_nothing_else(location: &Location) {
    install_sample(location);
    let mut expected = contents(location);
    for schema in [COMPATIBLE, COMPATIBLE, INCOMPATIBLE, INCOMPATIBLE] {
        migrate(schema, location).unwrap();
    }
    for (column, values) in [
        ("format.version", vec!["2"]),
        ("migrations.number", vec!["1", "2"]),
        ("notes.id", vec!["1", "2"]),
        ("notes.text", vec!["", ""]),
    ] {
        expected.insert(column.into(), values.into_iter().map(Into::into).collect());
    }
    assert!(contents(location) == expected);
    assert_whole(&mut connect_as(INCOMPATIBLE, location, Mode::Live));
}

fn a_new_store_has_every_migration(location: &Location) {
    let mut store = connect_as(INCOMPATIBLE, location, Mode::Create);
    let created = INCOMPATIBLE.create(&mut store, false, |store| store.head());
    created.unwrap();
    let contents = contents(location);
    assert_eq!(contents["notes.id"], ["1", "2"]);
    assert_eq!(contents["format.version"], ["2"]);
}

fn a_migration_that_fails_undoes_those_before_it(location: &Location) {
    install_sample(location);
    let before = contents(location);
    let error = migrate(Schema(&[ADD_TABLE, FAIL_HALFWAY]), location).unwrap_err();
    assert!(matches!(error, StoreError::Migration { number: 2, .. }));
    assert!(contents(location) == before);
    migrate(INCOMPATIBLE, location).unwrap();
}

fn replicas_that_start_together_migrate_once(location: &Location) {
    const REPLICAS: usize = 5;
    install_sample(location);
    let stores = [(); REPLICAS].map(|()| connect_as(INCOMPATIBLE, location, Mode::Live));
    let start = Barrier::new(REPLICAS);
    thread::scope(|scope| {
        for mut store in stores {
            let start = &start;
            scope.spawn(move || {
                start.wait();
                INCOMPATIBLE.migrate(&mut store).unwrap();
            });
        }
    });
    assert_eq!(contents(location)["notes.id"], ["1", "2"]);
}

fn an_older_replica_carries_on_while_the_format_stays(location: &Location) {
    install_sample(location);
    let mut running = connect_as(FIRST, location, Mode::Live);
    add(&mut running, 0..1).unwrap();
    migrate(COMPATIBLE, location).unwrap();
    add(&mut running, 1..2).unwrap();

    let mut restarted = connect_as(FIRST, location, Mode::Live);
    restarted.check_format().unwrap();
    FIRST.migrate(&mut restarted).unwrap();
    add(&mut restarted, 2..3).unwrap();
}

fn an_older_replica_stops_when_the_format_rises(location: &Location) {
    install_sample(location);
    let mut running = connect_as(FIRST, location, Mode::Live);
    add(&mut running, 0..1).unwrap();
    migrate(INCOMPATIBLE, location).unwrap();
    assert_too_new(add(&mut running, 1..2));
    assert_too_new(running.head());
    assert_too_new(connect_as(FIRST, location, Mode::Live).check_format());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_that_waited_behind_a_migration_sees_its_format() {
    super::fixtures::on_postgres(|location| {
        install_sample(location);
        let mut older = connect_as(FIRST, location, Mode::Live);
        add(&mut older, 0..1).unwrap();
        let mut watcher = connect_as(FIRST, location, Mode::Live);
        let mut wait_for_queue = |length| {
            let sql = "SELECT count(*) FROM pg_locks WHERE NOT granted";
            eventually("they queue for the head", || {
                watcher.database.number(sql, &[]).unwrap() == length
            });
        };
        let mut first_in_line = connect_as(FIRST, location, Mode::Live).database;
        first_in_line.begin(Access::Write).unwrap();
        let hold =
            "SET LOCAL idle_in_transaction_session_timeout = 0; SELECT 1 FROM head FOR UPDATE";
        first_in_line.script(hold).unwrap();

        let (report, outcome) = mpsc::channel();
        thread::scope(|scope| {
            scope.spawn(|| migrate(INCOMPATIBLE, location).unwrap());
            wait_for_queue(1);
            scope.spawn(|| report.send(add(&mut older, 1..2)).unwrap());
            wait_for_queue(2);
            first_in_line.commit().unwrap();
        });
        assert_too_new(outcome.recv().unwrap());
    });
}
