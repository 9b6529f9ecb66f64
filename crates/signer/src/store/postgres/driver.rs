//! The store's [`Database`] on PostgreSQL: its dialect, and how values go in and come out.

use futures_util::future::join_all;
use tokio_postgres::types::{ToSql, Type};

use super::{connection::Connection, replica_identity, scrub::Scrub, server::Server};
use crate::store::{
    database::{Access, Cell, Database, Dialect, Param, Row, Statement},
    error::Result,
    probe::take_room_on_postgres,
    shortcuts::Shortcuts,
};

macro_rules! head {
    ($lock:literal) => {
        concat!(
            "SELECT size, root, statements, adopted, indexed, standing,
                    (extract(epoch FROM clock_timestamp()) * 1000000)::bigint,
                    (current_setting('fsync') = 'on')::int::bigint, (SELECT version FROM format) FROM head",
            $lock
        )
    };
}

pub static DIALECT: Dialect = Dialect {
    count_tables_named: "SELECT count(to_regclass(convert_from($1, 'UTF8')))",
    count_updatable_tables_named:
        "SELECT count(*) FROM to_regclass(convert_from($1, 'UTF8')) AS found
        WHERE has_table_privilege(found, 'SELECT') AND has_table_privilege(found, 'UPDATE')",
    head: head!(""),
    head_locked: head!(" FOR UPDATE"),
    // A writer that has waited for the table sees what was committed meanwhile, the format included.
    // One that has waited for the row sees only that row anew.
    lock_out_writers: "LOCK TABLE head IN EXCLUSIVE MODE",
    take_room: take_room_on_postgres,
    count_bytes: "SELECT sum(pg_total_relation_size(to_regclass(name)))::bigint FROM unnest(ARRAY[
        'format', 'head', 'statements', 'private_keys', 'chunks', 'nodes', 'digests',
        'migrations', 'clock', 'vouchers', 'duties', 'retractions']) AS name",
    integer_type: "BIGINT",
    bytes_type: "BYTEA",
    after_migrations: include_str!("grants.sql"),
    after_schema:
        "ALTER TABLE chunks ALTER entries SET STORAGE EXTERNAL;
                   ALTER TABLE format REPLICA IDENTITY FULL; ALTER TABLE head REPLICA IDENTITY FULL",
};

pub struct Postgres {
    connection: Connection,
    scrub: Scrub,
}

impl Postgres {
    pub fn open(server: &Server) -> Result<Self> {
        Ok(Self {
            connection: Connection::new(server)?,
            scrub: Scrub::default(),
        })
    }
}

impl Database for Postgres {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn begin(&mut self, access: Access) -> Result<()> {
        self.connection.begin(access);
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        Ok(self.connection.commit()?)
    }

    fn rollback(&mut self) {
        self.connection.rollback();
    }

    fn shortcuts(&mut self) -> Option<&mut dyn Shortcuts> {
        Some(&mut self.connection)
    }

    fn keep_alive(&mut self) -> Result<()> {
        Ok(self.connection.keep_alive()?)
    }

    fn execute(&mut self, sql: &'static str, params: &[Param]) -> Result<u64> {
        let params = bind(params);
        let connection = &mut self.connection;
        Ok(connection.change(async |client| client.execute_typed(sql, &params).await)?)
    }

    /// They are sent together, so however many there are, they hold the head for one round trip.
    fn execute_all(&mut self, statements: &[Statement]) -> Result<bool> {
        let all_changed = self.connection.change(async |client| {
            let execute =
                async |(sql, params): &Statement| client.execute_typed(sql, &bind(params)).await;
            for changed in join_all(statements.iter().map(execute)).await {
                if changed? == 0 {
                    return Ok(false);
                }
            }
            Ok(true)
        });
        Ok(all_changed?)
    }

    fn query(&mut self, sql: &'static str, params: &[Param]) -> Result<Vec<Row>> {
        let params = bind(params);
        let connection = &mut self.connection;
        let rows = connection.read(async |client| client.query_typed(sql, &params).await)?;
        Ok(rows.iter().map(read_row).collect())
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        let connection = &mut self.connection;
        Ok(connection.change(async |client| client.batch_execute(sql).await)?)
    }

    fn ensure_replica_identity(&mut self) {
        replica_identity::ensure(&mut self.connection);
    }

    fn scrub(&mut self) -> Result<bool> {
        Ok(self.scrub.run(&mut self.connection)?)
    }

    fn restart_scrub(&mut self) {
        self.scrub = Scrub::default();
    }

    /// PostgreSQL checks pages as it reads them.
    fn check_files(&mut self) -> Result<()> {
        Ok(())
    }
}

fn bind<'a>(params: &'a [Param]) -> Vec<(&'a (dyn ToSql + Sync), Type)> {
    let bind = |param: &'a Param| -> (&'a (dyn ToSql + Sync), Type) {
        match param {
            Param::Int(number) => (number, Type::INT8),
            Param::Bytes(bytes) => (bytes, Type::BYTEA),
        }
    };
    params.iter().map(bind).collect()
}

pub fn read_row(row: &tokio_postgres::Row) -> Row {
    let cell = |column: usize| match *row.columns()[column].type_() {
        Type::INT8 => row.try_get(column).map_or(Cell::Other, Cell::Int),
        _ => row.try_get(column).map_or(Cell::Other, Cell::Bytes),
    };
    Row((0..row.len()).map(cell).collect())
}
