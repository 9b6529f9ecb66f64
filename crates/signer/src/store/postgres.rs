//! PostgreSQL, which several replicas share. A connection that breaks is made again when next used.

use std::{collections::HashMap, time::Duration};

use pith_signer_core::{host::is_loopback, text::with_causes};
use pith_signer_files as files;
use pith_signer_terminal::{Context, Exit, fail};
use tokio::runtime::Runtime;
use tokio_postgres::{
    Client, Config, Statement,
    config::{Host, SslMode},
    error::{DbError, Severity},
    types::{ToSql, Type},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{
    Result,
    database::{Access, Cell, Database, Dialect, Param, Row},
};
use crate::{
    refusal::{Reason, refuse},
    settings, tls,
};

/// How long the database may take to answer before the connection is given up.
const PATIENCE: Duration = Duration::from_secs(8);

macro_rules! head {
    ($lock:literal) => {
        concat!(
            "SELECT size, root, statements, adopted, indexed, standing,
                    (extract(epoch FROM clock_timestamp()) * 1000000)::bigint,
                    (current_setting('fsync') = 'on')::int::bigint FROM head",
            $lock
        )
    };
}

static DIALECT: Dialect = Dialect {
    count_format_tables: "SELECT count(to_regclass('format'))",
    head: head!(""),
    head_locked: head!(" FOR UPDATE"),
    types: ("BIGINT", "BYTEA"),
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

/// How to connect. It holds the password, so it has no `Debug`.
#[derive(Clone)]
pub struct Server {
    config: Config,
    tls: MakeRustlsConnect,
}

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

impl Server {
    pub fn new(settings: &settings::Postgres) -> pith_signer_terminal::Result<Self> {
        let mut config: Config = settings
            .url
            .parse()
            .map_err(|error| with_causes(&error))
            .or_exit(Exit::Usage, "postgres.url")?;
        if config.get_password().is_some() {
            fail!(
                Usage,
                "postgres.url holds a password; move it to a file that postgres.password_file names"
            );
        }
        if let Some(path) = &settings.password_file {
            config.password(files::read_secret(path)?.as_bytes());
        }
        let is_local = |host: &Host| !matches!(host, Host::Tcp(name) if !is_loopback(name));
        let local = config.get_hosts().iter().all(is_local)
            && config.get_hostaddrs().iter().all(|ip| ip.is_loopback());
        let encrypted =
            !local || settings.ca_file.is_some() || config.get_ssl_mode() == SslMode::Require;
        if encrypted && config.get_ssl_mode() == SslMode::Disable {
            fail!(
                Usage,
                "postgres.url has sslmode=disable, which is only for a database on this host with no ca_file"
            );
        }
        config.ssl_mode(if encrypted {
            SslMode::Require
        } else {
            SslMode::Disable
        });
        config
            .application_name("signerd")
            .connect_timeout(Duration::from_secs(3));
        config.target_session_attrs(tokio_postgres::config::TargetSessionAttrs::ReadWrite);
        let roots = match &settings.ca_file {
            Some(path) => tls::roots(path)?,
            None if encrypted => tls::system_roots(),
            None => rustls::RootCertStore::empty(),
        };
        Ok(Self {
            config,
            tls: MakeRustlsConnect::new(tls::client(roots)),
        })
    }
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
        if !self.prepared.contains_key(sql) {
            let kind = |param: &Param| {
                if matches!(param, Param::Int(_)) {
                    Type::INT8
                } else {
                    Type::BYTEA
                }
            };
            let types: Vec<_> = params.iter().map(kind).collect();
            self.prepared
                .insert(sql, self.client.prepare_typed(sql, &types).await?);
        }
        Ok(self.prepared[sql].clone())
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
            .build();
        let runtime = Some(runtime.map_err(|error| Reason::StoreUnavailable.because(error))?);
        Ok(Self {
            server: server.clone(),
            runtime,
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
        match self.call_once(&work) {
            Err((_, true)) if may_be_stale => self.call_once(&work),
            result => result,
        }
        .or_else(|(why, _)| {
            refuse!(
                StoreUnavailable,
                "PostgreSQL failed: {why}; check the database and the [postgres] settings"
            )
        })
    }

    /// An error comes with whether the server closed the connection.
    fn call_once<T>(
        &mut self,
        work: &impl AsyncFn(&mut Session) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, (String, bool)> {
        let (Some(runtime), true) = (
            &self.runtime,
            self.session.is_some() || !self.in_transaction,
        ) else {
            return Err(("the connection was lost".into(), false));
        };
        runtime.block_on(async {
            let attempt = async {
                let session = match self.session.take() {
                    Some(session) => session,
                    None => Session::open(&self.server).await?,
                };
                work(self.session.insert(session)).await
            };
            let failure = match tokio::time::timeout(PATIENCE, attempt).await {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(error)) => {
                    let severity = error.as_db_error().and_then(DbError::parsed_severity);
                    (with_causes(&error), severity != Some(Severity::Error))
                }
                Err(_) => ("it does not answer".into(), false),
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
        if sql.contains("private_keys") {
            self.scrub_after = None;
        }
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
        let cell = |row: &tokio_postgres::Row, column: usize| match *row.columns()[column].type_() {
            Type::INT8 => row.try_get(column).map_or(Cell::Other, Cell::Int),
            _ => row.try_get(column).map_or(Cell::Other, Cell::Bytes),
        };
        Ok(rows
            .iter()
            .map(|row| Row((0..row.len()).map(|column| cell(row, column)).collect()))
            .collect())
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
            None => self.query("SELECT txid_snapshot_xmax(txid_current_snapshot())", &[])?[0]
                .number(0)?,
        };
        if self.query(OLDER_SNAPSHOTS, &[after.into()])?[0].number(0)? > 0 {
            self.scrub_after = Some(after);
            return Ok(false);
        }
        let file = |database: &mut Self| {
            database.query("SELECT pg_relation_filenode('private_keys')::bigint", &[])?[0].number(0)
        };
        let before = file(self)?;
        self.script("VACUUM (FULL, SKIP_LOCKED) private_keys")?;
        Ok(file(self)? != before)
    }

    /// PostgreSQL checks pages as it reads them.
    fn check_files(&mut self) -> Result<()> {
        Ok(())
    }
}
