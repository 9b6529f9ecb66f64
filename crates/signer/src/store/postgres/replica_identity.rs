//! Gives a replica identity to the tables of an older store that have no primary key. Without one, a
//! table that logical replication publishes refuses every update.
//!
//! This is no migration: older replicas see no difference, and a store that is not published does
//! as well without it.

use super::{connection::Connection, error::Result};

const LACKING: &str = "
    SELECT relname::text FROM pg_class
    WHERE oid IN ('format'::regclass, 'head'::regclass) AND relreplident IN ('d', 'n')
      AND pg_has_role(relowner, 'USAGE')";

/// If the role may not, or this fails, an update that is refused names the remedy.
pub fn ensure(connection: &mut Connection) {
    if let Err(failure) = try_to_ensure(connection) {
        tracing::warn!("the tables get a replica identity at a later start: {failure}");
    }
}

/// One table at a time, as readers lock them in either order. Commits queue behind each wait for a
/// lock, which a backup may hold for long, so the wait is short.
fn try_to_ensure(connection: &mut Connection) -> Result<()> {
    for row in connection.read(async |client| client.query_typed(LACKING, &[]).await)? {
        let table: &str = row.try_get(0)?;
        let sql =
            format!("SET LOCAL lock_timeout = '500ms'; ALTER TABLE {table} REPLICA IDENTITY FULL");
        connection.change(async |client| client.batch_execute(&sql).await)?;
    }
    Ok(())
}
