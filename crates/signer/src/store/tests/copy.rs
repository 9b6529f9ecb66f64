//! A copy has every table and column of its source. One that is added and not copied fails here.

use pith_signer_core::{log::Entry, retractions::List};
use pith_signer_harness::Sandbox;

use super::fixtures::{Contents, add, contents, install_sample};
use crate::store::{
    Duty, Index, Location, Store, StoreError,
    copy::copy,
    database::Param,
    error::Result,
    index::SEGMENT,
    migrations::SCHEMA,
    schema::{Migration, Schema},
    sqlite::Mode,
};

/// A copy groups entries anew, so these are compared as entries with their callers.
const REGROUPED: [&str; 3] = ["chunks.start", "chunks.entries", "chunks.callers"];
/// A copy is always behind, and counts its own probes.
const NOT_COPIED: [&str; 2] = ["head.standing", "head.probes"];

const ADD_NOTES: &str = "CREATE TABLE notes (id INT NOT NULL); ALTER TABLE head ADD mark INT ";
const FORGETFUL: Schema = Schema(&[Migration {
    sql: ADD_NOTES,
    format: 1,
    copy: |_, _| Ok(()),
}]);
const CAREFUL: Schema = Schema(&[Migration {
    sql: ADD_NOTES,
    format: 1,
    copy: copy_notes,
}]);

on_both_databases!(
    a_copy_lacks_nothing,
    a_forgotten_table_or_column_is_noticed,
    a_store_with_unknown_migrations_is_not_copied,
);

fn copy_notes(source: &mut Store, target: &mut Store) -> Result<()> {
    let id = source.database.number("SELECT id FROM notes", &[])?;
    let mark = source.database.number("SELECT mark FROM head", &[])?;
    let sql = format!("INSERT INTO notes VALUES ({id}); UPDATE head SET mark = {mark}");
    target.database.script(&sql)
}

/// Gives every column a value that an empty store does not have. Each migration adds to this.
fn fill_every_column(store: &mut Store) {
    for start in (0..SEGMENT).step_by(4096) {
        add(store, start..start + 4096).unwrap();
    }
    let index = Index::default();
    let size = store.head().unwrap().head.size;
    index.load(store, 0, size).unwrap();
    index.flush(store).unwrap();
    store
        .database
        .script("UPDATE format SET trial = 1; UPDATE clock SET trusted = 1, expected = 2, jumped_to = 3")
        .unwrap();
    // More than a copy takes in one step.
    for id in 1..300 {
        let sql = "INSERT INTO vouchers VALUES ($1, $2)";
        let row = [(id << 50).into(), Param::Bytes(b"voucher")];
        store.database.execute(sql, &row).unwrap();
    }
    for log_index in [3, 9] {
        let list = List {
            number: 1,
            log_index,
            groups: Vec::new(),
        };
        store.put_retractions(&list).unwrap();
    }
    for duty in [Duty::Witnessing, Duty::Anchoring, Duty::Backup] {
        store.set_duty(duty, b"{}").unwrap();
    }
}

fn log(location: &Location) -> Vec<(Entry, String)> {
    let mut store = location.open().unwrap();
    let size = store.head().unwrap().head.size;
    let mut log = Vec::new();
    let scanned = store.scan(0..size, |_, entry, caller| log.push((entry, caller.into())));
    scanned.unwrap();
    log
}

fn comparable(location: &Location) -> Contents {
    let mut contents = contents(location);
    for column in REGROUPED.iter().chain(&NOT_COPIED) {
        contents.remove(*column).unwrap();
    }
    contents
}

/// Copies the store at `source`, and names the columns in which the copy differs.
fn lost_in_a_copy(schema: Schema, source: &Location) -> Vec<String> {
    let sandbox = Sandbox::new();
    let target = Location::Sqlite(sandbox.path("copy"));
    let mut from = source.connect(Mode::Live).unwrap();
    let mut to = target.connect(Mode::Create).unwrap();
    copy(schema, &mut from, &mut to).unwrap();
    assert!(log(&target) == log(source));
    let copied = comparable(&target);
    let mut original = comparable(source);
    original.retain(|column, values| copied.get(column) != Some(values));
    original.into_keys().collect()
}

fn a_copy_lacks_nothing(location: &Location) {
    install_sample(location);
    let mut store = location.open().unwrap();
    store.migrate().unwrap();
    fill_every_column(&mut store);
    for (column, values) in comparable(location) {
        let is_filled = values.iter().any(|value| !["", "0"].contains(&&**value));
        assert!(is_filled, "give {column} a value in `fill_every_column`");
    }
    assert_eq!(lost_in_a_copy(SCHEMA, location), [""; 0]);
}

fn a_forgotten_table_or_column_is_noticed(location: &Location) {
    install_sample(location);
    let mut store = location.open().unwrap();
    FORGETFUL.migrate(&mut store).unwrap();
    let fill = "INSERT INTO notes VALUES (5); UPDATE head SET mark = 6";
    store.database.script(fill).unwrap();
    assert_eq!(
        lost_in_a_copy(FORGETFUL, location),
        ["head.mark", "notes.id"]
    );
    assert_eq!(lost_in_a_copy(CAREFUL, location), [""; 0]);
}

fn a_store_with_unknown_migrations_is_not_copied(location: &Location) {
    install_sample(location);
    let mut store = location.open().unwrap();
    CAREFUL.migrate(&mut store).unwrap();
    let sandbox = Sandbox::new();
    let target = Location::Sqlite(sandbox.path("copy"));
    let mut to = target.connect(Mode::Create).unwrap();
    let error = copy(Schema(&[]), &mut store, &mut to).unwrap_err();
    assert!(matches!(
        error,
        StoreError::NewerMigrations { found: 1, known: 0 }
    ));
    assert!(!target.exists().unwrap());
}
