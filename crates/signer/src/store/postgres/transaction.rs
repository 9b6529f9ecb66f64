//! What each transaction sets for itself, so that no default, reload or other client of a pooler can
//! weaken it.

use std::time::Duration;

use crate::store::database::Access;

/// After this long with the head, a writer sends nothing but a bare `COMMIT`. If it falls silent, it is
/// evicted after [`MAX_SILENCE`] and at most one [`LOCK_WAIT`]. The three add up to 9 s. A key change that
/// waits for a remote signature starts this time anew, for as long as that signature's deadline allows.
pub const MAX_HOLD: Duration = Duration::from_secs(5);
pub const MAX_SILENCE: Duration = Duration::from_secs(2);
const LOCK_WAIT: Duration = Duration::from_secs(2);

/// The server goes on with a statement whose client has left. This ends one that was sent just
/// within [`MAX_HOLD`]. It does not apply to the wait for a standby.
const MAX_STATEMENT: Duration = Duration::from_secs(4);

/// The name by which replicas know each other's sessions.
pub const APPLICATION: &str = "signerd";

/// `on`, unless the session or its default has the one stronger level. Setting null gives the default.
const SYNCHRONOUS_COMMIT: &str = "set_config('synchronous_commit', CASE
    WHEN current_setting('synchronous_commit') = 'remote_apply' THEN 'remote_apply'
    WHEN set_config('synchronous_commit', NULL, true) = 'remote_apply' THEN 'remote_apply'
    ELSE 'on' END, true)";

/// An operator may fence a server by making its default read-only. What is left in a session does not count.
const READ_ONLY: &str = "set_config('transaction_read_only',
    set_config('default_transaction_read_only', NULL, true), true)";

/// `search_path` is an SQL literal.
pub fn begin(access: Access, search_path: &str) -> String {
    let search_path = format!("set_config('search_path', {search_path}, true)");
    match access {
        Access::Read => begin_reading(&search_path),
        Access::Write => begin_writing(&search_path, MAX_STATEMENT),
        Access::Create => begin_writing(&search_path, Duration::ZERO),
    }
}

/// A standby refuses `READ WRITE`, so no head is read from a server that was demoted behind a pooler.
/// A frozen reader only holds back vacuuming, and a backup pauses while it syncs its file.
fn begin_reading(search_path: &str) -> String {
    format!(
        "BEGIN ISOLATION LEVEL REPEATABLE READ READ WRITE; SET TRANSACTION READ ONLY; \
         SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = '6s'; \
         SET LOCAL idle_in_transaction_session_timeout = '10min'; SELECT {search_path}"
    )
}

/// Only a warning tells of a commit that stopped waiting for its standby, so warnings must be sent.
fn begin_writing(search_path: &str, max_statement: Duration) -> String {
    let statement = max_statement.as_millis();
    let lock = LOCK_WAIT.as_millis();
    let idle = MAX_SILENCE.as_millis();
    format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED READ WRITE; \
         SET LOCAL statement_timeout = {statement}; SET LOCAL lock_timeout = {lock}; \
         SET LOCAL idle_in_transaction_session_timeout = {idle}; SET LOCAL tcp_user_timeout = '4s'; \
         SET LOCAL client_min_messages = warning; SET LOCAL application_name = {APPLICATION}; \
         SELECT {search_path}, {SYNCHRONOUS_COMMIT}, {READ_ONLY}"
    )
}
