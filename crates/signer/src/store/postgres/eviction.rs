//! Ends the session of a replica that fell silent while it held the head.
//!
//! The server ends an idle transaction by itself. But it has no timer for a client that stops between
//! the messages of one statement, or that stops reading.

use tokio_postgres::{Client, Error, types::Type};

use super::transaction::{APPLICATION, MAX_SILENCE};

/// Only a replica's session, with a writer's lock on this store's head, that waits for its client.
/// One that waits for a standby is left: ending it would show a commit that no standby has.
const EVICT: &str = "
    SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND application_name = $1 AND wait_event_type = 'Client'
      AND state_change < clock_timestamp() - $2 * interval '1 second'
      AND pid IN (SELECT pid FROM pg_locks
                  WHERE relation = to_regclass('head') AND granted AND mode <> 'AccessShareLock')";

pub async fn evict(client: &Client) -> Result<(), Error> {
    let silence = MAX_SILENCE.as_secs_f64();
    let params = [
        (&APPLICATION as _, Type::TEXT),
        (&silence as _, Type::FLOAT8),
    ];
    for row in client.query_typed(EVICT, &params).await? {
        let backend: i32 = row.try_get(0)?;
        tracing::warn!(
            backend,
            "ended the session of a replica that fell silent while it held the head"
        );
    }
    Ok(())
}
