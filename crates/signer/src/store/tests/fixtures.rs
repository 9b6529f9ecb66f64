//! Stores to test on, and a way to see all that is in one.

use std::{collections::BTreeMap, fs, ops::Range};

use data_encoding::HEXLOWER;
use pith_signer_core::{
    digest::Digest,
    log::{Entry, EntryKind},
    public_key::{Fingerprint, Signature},
    time::Time,
};
use pith_signer_harness::{Postgres, Sandbox, repository};

use crate::{
    settings,
    store::{
        Append, Location, Server, Store, StoreError,
        database::{Cell, Row},
        error::Result,
        schema::Schema,
        sqlite::Mode,
    },
};

const SAMPLE: &str = "crates/harness/tests/release/format-1";

/// The sorted values of every column, by `table.column`.
pub type Contents = BTreeMap<String, Vec<String>>;

pub fn on_sqlite(case: fn(&Location)) {
    let sandbox = Sandbox::new();
    case(&Location::Sqlite(sandbox.path("store.sqlite")));
}

pub fn on_postgres(case: impl FnOnce(&Location)) {
    let server = Postgres::new();
    let settings = settings::Postgres {
        url: server.url("postgres"),
        ..Default::default()
    };
    case(&Location::Postgres(Server::new(&settings).unwrap()));
}

/// Puts the store that the first release wrote at an empty location.
pub fn install_sample(location: &Location) {
    let sample = repository().join(SAMPLE);
    match location {
        Location::Sqlite(path) => {
            fs::copy(sample.join("signer-data/store.sqlite"), path).unwrap();
        }
        Location::Postgres(_) => {
            let dump = fs::read_to_string(sample.join("postgres.sql")).unwrap();
            let mut store = location.connect(Mode::Create).unwrap();
            store.database.script(&dump).unwrap();
        }
    }
}

/// As a signerd that knows `schema` would connect.
pub fn connect_as(schema: Schema, location: &Location, mode: Mode) -> Store {
    let mut store = location.connect(mode).unwrap();
    store.known_format = schema.format();
    store
}

pub fn entry(number: u64) -> Entry {
    Entry {
        kind: EntryKind::Receipt,
        time: Time::from_micros(number as i64 / 2).unwrap(),
        key: Fingerprint([1; 16]),
        digest: Digest::of(number.to_be_bytes()),
        signature: Signature([2; 64]),
    }
}

pub fn caller(number: u64) -> &'static str {
    ["a", "a", "builder-b", ""][number as usize % 4]
}

pub fn empty(location: &Location) -> Store {
    location.create(false, |_| Ok::<_, StoreError>(())).unwrap();
    location.open().unwrap()
}

pub fn add(store: &mut Store, numbers: Range<u64>) -> Result<()> {
    store.write(|store, row| {
        let mut append = Append::after(store.reader(row.head.size).tree(row.head.size)?);
        for number in numbers {
            append.push(entry(number), caller(number));
        }
        store.append(&append)
    })
}

/// It asks the database what tables and columns there are, so it misses none.
pub fn contents(location: &Location) -> Contents {
    let list_columns = match location {
        Location::Sqlite(_) => {
            "SELECT tables.name, columns.name FROM sqlite_schema AS tables,
             pragma_table_info(tables.name) AS columns WHERE tables.type = 'table'"
        }
        Location::Postgres(_) => {
            "SELECT convert_to(table_name, 'UTF8'), convert_to(column_name, 'UTF8')
             FROM information_schema.columns WHERE table_schema = 'public'"
        }
    };
    let mut database = location.connect(Mode::Live).unwrap().database;
    let mut contents = Contents::new();
    for names in database.query(list_columns, &[]).unwrap() {
        let name = |position| str::from_utf8(names.bytes(position).unwrap()).unwrap();
        let sql = format!("SELECT {} FROM {}", name(1), name(0));
        let rows = database.query(sql.leak(), &[]).unwrap();
        let mut values: Vec<_> = rows.iter().map(first_value).collect();
        values.sort();
        contents.insert(format!("{}.{}", name(0), name(1)), values);
    }
    contents
}

fn first_value(row: &Row) -> String {
    match &row.0[0] {
        Cell::Int(number) => number.to_string(),
        Cell::Bytes(bytes) => HEXLOWER.encode(bytes),
        Cell::Other => String::new(),
    }
}
