//! Rewrites the table of private keys without its dead rows. The server's WAL and its own backups are
//! beyond our reach.

use tokio_postgres::types::Type;

use super::{
    connection::Connection,
    error::{PostgresFailure, Result},
};

/// `VACUUM` skips a table that the role may not vacuum, and reports success.
const TABLE: &str = "
    SELECT format('%I.%I', nspname, relname), pg_relation_filenode(pg_class.oid)::bigint,
           quote_ident(current_user),
           pg_has_role(relowner, 'USAGE') OR pg_has_role(datdba, 'USAGE') OR CASE
               WHEN current_setting('server_version_num')::int < 170000 THEN false
               ELSE has_table_privilege(pg_class.oid, 'MAINTAIN') END
    FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace, pg_database
    WHERE pg_class.oid = 'private_keys'::regclass AND datname = current_database()";

const NEXT_TRANSACTION: &str = "SELECT txid_snapshot_xmax(txid_current_snapshot())";

/// Counts the snapshots, here and on standbys, that may still see what transactions below `$1` deleted.
const OLDER_SNAPSHOTS: &str = "
    SELECT count(*) FROM (
        SELECT backend_xmin FROM pg_stat_activity WHERE datname = current_database() OR datname IS NULL
        UNION ALL SELECT xmin FROM pg_replication_slots
    ) AS snapshots (oldest) WHERE age(oldest) > age(($1 % 4294967296)::text::xid)";

#[derive(Default)]
pub struct Scrub {
    /// While it waits: a transaction id above those of the deletions that it is for.
    after: Option<i64>,
}

struct Table {
    /// With its schema, quoted.
    name: String,
    file: i64,
    role: String,
    may_vacuum: bool,
}

impl Scrub {
    /// `VACUUM FULL` silently copies the dead rows that any snapshot may still see, so this waits for
    /// older snapshots to end. `false` means: try again later.
    pub fn run(&mut self, connection: &mut Connection) -> Result<bool> {
        let before = table(connection)?;
        if !before.may_vacuum {
            return Err(PostgresFailure::MayNotScrub {
                table: before.name,
                role: before.role,
            });
        }
        let after = match self.after.take() {
            Some(after) => after,
            None => number(connection, NEXT_TRANSACTION, None)?,
        };
        if number(connection, OLDER_SNAPSHOTS, Some(after))? > 0 {
            self.after = Some(after);
            return Ok(false);
        }
        connection.without_transaction(&format!("VACUUM (FULL, SKIP_LOCKED) {}", before.name))?;
        Ok(table(connection)?.file != before.file)
    }
}

fn table(connection: &mut Connection) -> Result<Table> {
    let row = connection.read(async |client| client.query_typed_one(TABLE, &[]).await)?;
    Ok(Table {
        name: row.try_get(0)?,
        file: row.try_get(1)?,
        role: row.try_get(2)?,
        may_vacuum: row.try_get(3)?,
    })
}

fn number(connection: &mut Connection, sql: &str, param: Option<i64>) -> Result<i64> {
    let params = Vec::from_iter(param.as_ref().map(|param| (param as _, Type::INT8)));
    connection.read(async |client| client.query_typed_one(sql, &params).await?.try_get(0))
}
