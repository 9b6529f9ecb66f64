//! The statements that spare a commit its round trips.

use std::time::{Instant, UNIX_EPOCH};

use futures_util::future::{TryFutureExt, try_join};
use pith_signer_core::time::Time;
use tokio_postgres::types::{ToSql, Type};

use super::{
    connection::Connection,
    driver::{DIALECT, read_row},
};
use crate::store::{
    append::{Append, Chunk},
    database::Row,
    error::{Damage, Result},
    log::node_id,
    retractions,
    shortcuts::{Conditions, Shortcuts},
};

type Param<'a> = (&'a (dyn ToSql + Sync), Type);

/// It is a statement of its own, as one that has waited for a lock does not see the rows added meanwhile.
const READ_ON: &str = "SELECT string_agg(entries, '' ORDER BY start)
    FROM (SELECT start, entries FROM chunks WHERE start >= $1 ORDER BY start LIMIT 64) AS added";

/// If a condition fails, `moved` is empty and nothing changes.
macro_rules! after_moving_the_head {
    ($inserts:literal) => {
        concat!(
            "WITH moved AS (
                UPDATE head SET size = $1, root = $2, adopted = adopted + $3
                WHERE size = $4 AND root = $5 AND standing IN (0, $6)
                  AND (SELECT version FROM format) <= $7 AND current_setting('fsync') = 'on'
                  AND coalesce(clock_timestamp() BETWEEN $8 AND $9, true)
                RETURNING 1
            )",
            $inserts
        )
    };
}

/// The server plans each statement anew, and this usual case takes it half as long.
const APPEND_ONE_CHUNK: &str =
    after_moving_the_head!(" INSERT INTO chunks SELECT $10, $11, $12 FROM moved");
const APPEND_ANY: &str = after_moving_the_head!(
    ", new_nodes AS (INSERT INTO nodes SELECT added.* FROM moved, unnest($13, $14) AS added)
     INSERT INTO chunks SELECT added.* FROM moved, unnest($10, $11, $12) AS added"
);

impl Shortcuts for Connection {
    fn lock_head_and_read_on(&mut self, size: u64) -> Result<(Row, Row)> {
        let size = size as i64;
        let ((head, locked_at), entries) = self.read(async |client| {
            let params = [(&size as _, Type::INT8)];
            let head = client.query_typed(DIALECT.head_locked, &[]);
            let head = head.map_ok(|rows| (rows, Instant::now()));
            try_join(head, client.query_typed(READ_ON, &params)).await
        })?;
        self.count_hold_from(locked_at);
        let ([head], [entries]) = (&head[..], &entries[..]) else {
            return Err(Damage::RowCount.into());
        };
        Ok((read_row(head), read_row(entries)))
    }

    fn append_and_commit(&mut self, append: &Append, conditions: &Conditions) -> Result<bool> {
        let from = append.from;
        let to = append.tree().head();
        let clock = conditions.clock.as_ref();
        let on_the_clock = |time: Time| UNIX_EPOCH + time.since(Time::EPOCH);
        let of_the_head: [Param; 9] = [
            (&(to.size as i64), Type::INT8),
            (&&to.root.0[..], Type::BYTEA),
            (&(append.adopted() as i64), Type::INT8),
            (&(from.size as i64), Type::INT8),
            (&&from.root.0[..], Type::BYTEA),
            (&(retractions::STANDING as i64), Type::INT8),
            (&(conditions.known_format as i64), Type::INT8),
            (
                &clock.map(|clock| on_the_clock(clock.start)),
                Type::TIMESTAMPTZ,
            ),
            (
                &clock.map(|clock| on_the_clock(clock.end)),
                Type::TIMESTAMPTZ,
            ),
        ];

        let chunks = || append.chunks.iter();
        let starts = Vec::from_iter(chunks().map(|chunk| chunk.start as i64));
        let entries = Vec::from_iter(chunks().map(|chunk| &chunk.entries));
        let callers = Vec::from_iter(chunks().map(Chunk::callers_column));
        let callers = Vec::from_iter(callers.iter().map(String::as_bytes));
        let nodes = || append.nodes.iter();
        let ids = Vec::from_iter(nodes().map(|node| node_id(node.level, node.index) as i64));
        let hashes = Vec::from_iter(nodes().map(|node| &node.hash.0[..]));
        let (sql, of_the_rows): (_, Vec<Param>) = if starts.len() == 1 && ids.is_empty() {
            let chunk: [Param; 3] = [
                (&starts[0], Type::INT8),
                (&entries[0], Type::BYTEA),
                (&callers[0], Type::BYTEA),
            ];
            (APPEND_ONE_CHUNK, chunk.into())
        } else {
            let columns: [Param; 5] = [
                (&starts, Type::INT8_ARRAY),
                (&entries, Type::BYTEA_ARRAY),
                (&callers, Type::BYTEA_ARRAY),
                (&ids, Type::INT8_ARRAY),
                (&hashes, Type::BYTEA_ARRAY),
            ];
            (APPEND_ANY, columns.into())
        };

        let params = [&of_the_head[..], &of_the_rows].concat();
        let added = self.commit_with(async |client| client.execute_typed(sql, &params).await)?;
        Ok(added == Some(starts.len() as u64))
    }
}
