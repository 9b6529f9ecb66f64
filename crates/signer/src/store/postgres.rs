//! PostgreSQL, which several replicas share. A connection that breaks is made again when next used.

use std::{collections::HashMap, time::Duration};

use tokio::runtime::Runtime;
use tokio_postgres::{
    Client, Statement,
    error::{DbError, Severity},
    types::{ToSql, Type},
};

use super::{
    database::{Access, Cell, Database, Dialect, Param, Row},
    error::{PostgresFailure, Result},
    postgres_server::Server,
    probe::take_room_on_postgres,
};

/// How long the database may take to answer before the connection is given up.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(8);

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

static DIALECT: Dialect = Dialect {
    count_tables_named: "SELECT count(to_regclass(convert_from($1, 'UTF8')))",
    head: head!(""),
    head_locked: head!(" FOR UPDATE"),
    // A writer that has waited for the table sees what was committed meanwhile, the format included.
    // One that has waited for the row sees only that row anew.
    lock_out_writers: "LOCK TABLE head IN EXCLUSIVE MODE",
    take_room: take_room_on_postgres,
    integer_type: "BIGINT",
    bytes_type: "BYTEA",
    after_schema: "ALTER TABLE chunks ALTER entries SET STORAGE EXTERNAL",
};

/// Set for the session, so that neither a default nor a reload on the server can weaken them.
/// `statement_timeout` is off, as a commit that is cancelled while it waits for a standby reports
/// success without being replicated. `tcp_user_timeout` frees the head from a replica that froze while
/// it was being sent rows, when it does not count as idle.
const SESSION: &str = "
    SET lock_timeout = '6s'; SET statement_timeout = 0; SET tcp_user_timeout = '4s';
    SELECT set_config('synchronous_commit',
        CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false)";

/// Counts the snapshots, here and on standbys, that may still see what transactions below `$1` deleted.
const OLDER_SNAPSHOTS: &str = "
    SELECT count(*) FROM (
        SELECT backend_xmin FROM pg_stat_activity WHERE datname = current_database() OR datname IS NULL
        UNION ALL SELECT xmin FROM pg_replication_slots
    ) AS snapshots (oldest) WHERE age(oldest) > age(($1 % 4294967296)::text::xid)";

pub struct Postgres {
    server: Server,
    /// Each connection drives itself, on the thread that uses it.
    runtime: Option<Runtime>,
    session: Option<Session>,
    in_transaction: bool,
    /// While a scrub waits: a transaction id above those of the deletions that it is for.
    scrub_after: Option<u64>,
}

struct Session {
    client: Client,
    driver: tokio::task::JoinHandle<()>,
    prepared: HashMap<&'static str, Statement>,
}

impl Session {
    async fn open(server: &Server) -> Result<Self, tokio_postgres::Error> {
        let (client, connection) = server.config.connect(server.tls.clone()).await?;
        // The client's next call reports whatever ended the connection.
        let driver = tokio::spawn(async { drop(connection.await) });
        let session = Self {
            client,
            driver,
            prepared: HashMap::new(),
        };
        session.client.batch_execute(SESSION).await?;
        Ok(session)
    }

    async fn prepare(
        &mut self,
        sql: &'static str,
        params: &[Param<'_>],
    ) -> Result<Statement, tokio_postgres::Error> {
        if let Some(statement) = self.prepared.get(sql) {
            return Ok(statement.clone());
        }
        let type_of = |param: &Param| match param {
            Param::Int(_) => Type::INT8,
            Param::Bytes(_) => Type::BYTEA,
        };
        let types: Vec<_> = params.iter().map(type_of).collect();
        let statement = self.client.prepare_typed(sql, &types).await?;
        self.prepared.insert(sql, statement.clone());
        Ok(statement)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl Postgres {
    pub fn open(server: &Server) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        Ok(Self {
            server: server.clone(),
            runtime: Some(runtime),
            session: None,
            in_transaction: false,
            scrub_after: None,
        })
    }

    fn call<T>(
        &mut self,
        work: impl AsyncFn(&mut Session) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T> {
        // Outside a transaction we only read or begin, so a connection that died idle can be replaced.
        let may_be_stale = self.session.is_some() && !self.in_transaction;
        let result = match self.call_once(&work) {
            Err(failure) if may_be_stale && closed_the_connection(&failure) => {
                self.call_once(&work)
            }
            result => result,
        };
        Ok(result?)
    }

    fn call_once<T>(
        &mut self,
        work: &impl AsyncFn(&mut Session) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, PostgresFailure> {
        if self.in_transaction && self.session.is_none() {
            return Err(PostgresFailure::ConnectionLost);
        }
        let runtime = self.runtime.as_ref().expect("only a drop takes it");
        runtime.block_on(async {
            let attempt = async {
                let session = match self.session.take() {
                    Some(session) => session,
                    None => Session::open(&self.server).await?,
                };
                work(self.session.insert(session)).await
            };
            let failure = match tokio::time::timeout(ANSWER_TIMEOUT, attempt).await {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(error)) => PostgresFailure::Reported(error.into()),
                Err(_) => PostgresFailure::NoAnswer,
            };
            // Closing the socket, which takes a turn of the runtime, ends the transaction and frees the head.
            self.session = None;
            tokio::task::yield_now().await;
            Err(failure)
        })
    }
}

impl Drop for Postgres {
    /// A plain drop would block, which an async thread must not.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Anything that the server reports but an ordinary error ends the session.
fn closed_the_connection(failure: &PostgresFailure) -> bool {
    let PostgresFailure::Reported(error) = failure else {
        return false;
    };
    error.as_db_error().and_then(DbError::parsed_severity) != Some(Severity::Error)
}

fn read_row(row: &tokio_postgres::Row) -> Row {
    let cell = |column: usize| match *row.columns()[column].type_() {
        Type::INT8 => row.try_get(column).map_or(Cell::Other, Cell::Int),
        _ => row.try_get(column).map_or(Cell::Other, Cell::Bytes),
    };
    Row((0..row.len()).map(cell).collect())
}

fn bind<'a>(params: &'a [Param]) -> Vec<&'a (dyn ToSql + Sync)> {
    let bind = |param: &'a Param| -> &'a (dyn ToSql + Sync) {
        match param {
            Param::Int(number) => number,
            Param::Bytes(bytes) => bytes,
        }
    };
    params.iter().map(bind).collect()
}

impl Database for Postgres {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    /// The server ends the transaction of a writer that has frozen, and so frees the head. A frozen
    /// reader only holds back vacuuming, and a backup pauses while it syncs its file, so readers get longer.
    fn begin(&mut self, access: Access) -> Result<()> {
        self.script(match access {
            Access::Write => {
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '2s'"
            }
            Access::Read => {
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
                 SET LOCAL idle_in_transaction_session_timeout = '10min'"
            }
        })?;
        self.in_transaction = true;
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        let committed = self.script("COMMIT");
        self.in_transaction = false;
        committed
    }

    fn rollback(&mut self) {
        if self.in_transaction {
            // A failure closes the connection, which rolls back just as well.
            let _ = self.script("ROLLBACK");
            self.in_transaction = false;
        }
    }

    fn execute(&mut self, sql: &'static str, params: &[Param]) -> Result<u64> {
        self.call(async |session| {
            let statement = session.prepare(sql, params).await?;
            session.client.execute(&statement, &bind(params)).await
        })
    }

    fn query(&mut self, sql: &'static str, params: &[Param]) -> Result<Vec<Row>> {
        let rows = self.call(async |session| {
            let statement = session.prepare(sql, params).await?;
            session.client.query(&statement, &bind(params)).await
        })?;
        Ok(rows.iter().map(read_row).collect())
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.call(async |session| session.client.batch_execute(sql).await)
    }

    /// Rewrites the table without its dead rows. `VACUUM FULL` silently copies those that any snapshot
    /// may still see, so it waits for older snapshots to end. The server's WAL and its own backups are
    /// beyond our reach.
    fn scrub(&mut self) -> Result<bool> {
        let after = match self.scrub_after.take() {
            Some(after) => after,
            None => self.number("SELECT txid_snapshot_xmax(txid_current_snapshot())", &[])?,
        };
        if self.number(OLDER_SNAPSHOTS, &[after.into()])? > 0 {
            self.scrub_after = Some(after);
            return Ok(false);
        }
        let table_file = "SELECT pg_relation_filenode('private_keys')::bigint";
        let before = self.number(table_file, &[])?;
        self.script("VACUUM (FULL, SKIP_LOCKED) private_keys")?;
        Ok(self.number(table_file, &[])? != before)
    }

    fn restart_scrub(&mut self) {
        self.scrub_after = None;
    }

    /// PostgreSQL checks pages as it reads them.
    fn check_files(&mut self) -> Result<()> {
        Ok(())
    }
}
