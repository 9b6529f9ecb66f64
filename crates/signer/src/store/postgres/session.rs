//! One open connection to a server that takes writes.

use std::{future::poll_fn, sync::Arc};

use parking_lot::Mutex;
use tokio::task::JoinHandle;
use tokio_postgres::{AsyncMessage, Client, SimpleQueryMessage, error::Severity};

use super::{
    address::Address,
    error::{PostgresFailure, Result},
    server::Server,
};

const DESCRIBE: &str = "SELECT current_setting('server_version_num')::int >= 120000,
    NOT pg_is_in_recovery() AND set_config('default_transaction_read_only', NULL, true) = 'off',
    quote_literal(current_setting('search_path')), to_regclass('format') IS NOT NULL";

/// It warns at every write while vacuuming is overdue, which says nothing of the commit.
const NEAR_WRAPAROUND: &str = "GetNewTransactionId";

pub struct Session {
    pub client: Client,
    pub address: Address,
    /// As an SQL literal.
    pub search_path: String,
    warning: Arc<Mutex<Option<String>>>,
    driver: JoinHandle<()>,
}

/// A row of [`DESCRIBE`].
struct Description {
    is_supported: bool,
    takes_writes: bool,
    search_path: String,
    finds_store: bool,
}

impl Session {
    pub async fn open(server: &Server, address: Address) -> Result<Self> {
        let (config, tls) = server.config_for(&address);
        let (client, mut connection) = config.connect(tls).await?;
        let warning = Arc::new(Mutex::new(None));
        let latest = warning.clone();
        // The client's next call reports whatever ended the connection.
        let driver = tokio::spawn(async move {
            while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await
            {
                if let AsyncMessage::Notice(notice) = message
                    && notice.parsed_severity() == Some(Severity::Warning)
                    && notice.routine() != Some(NEAR_WRAPAROUND)
                {
                    *latest.lock() = Some(notice.message().to_owned());
                }
            }
        });
        let mut session = Self {
            client,
            address,
            search_path: String::new(),
            warning,
            driver,
        };
        let description = describe(&session.client).await?;
        if !description.is_supported {
            return Err(PostgresFailure::TooOld);
        }
        if !description.takes_writes {
            return Err(PostgresFailure::ReadOnly);
        }
        session.search_path = description.search_path;
        Ok(session)
    }

    /// A commit whose wait for a standby is cancelled reports success, with only a warning.
    pub async fn commit(&self) -> Result<()> {
        self.warning.lock().take();
        self.client.batch_execute("COMMIT").await?;
        match self.warning.lock().take() {
            Some(warning) => Err(PostgresFailure::Unconfirmed { warning }),
            None => Ok(()),
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

/// The search path is the session's, unless only the default one leads to a store: another client of
/// a pooler may have changed it, as restoring any dump does. `COMMIT` is sent apart, so that a pooler
/// that allows no transactions says so now.
async fn describe(client: &Client) -> Result<Description> {
    let sql = format!("BEGIN; {DESCRIBE}; SET LOCAL search_path TO DEFAULT; {DESCRIBE}");
    let messages = client.simple_query(&sql).await?;
    client.batch_execute("COMMIT").await?;
    let mut descriptions = messages.iter().filter_map(read_description);
    let own = descriptions.next();
    let own = own.ok_or(PostgresFailure::ConnectionLost)?;
    let default = descriptions.find(|default| default.finds_store && !own.finds_store);
    Ok(default.unwrap_or(own))
}

fn read_description(message: &SimpleQueryMessage) -> Option<Description> {
    let SimpleQueryMessage::Row(row) = message else {
        return None;
    };
    let column = |number: usize| row.try_get(number).ok().flatten();
    Some(Description {
        is_supported: column(0)? == "t",
        takes_writes: column(1)? == "t",
        search_path: column(2)?.into(),
        finds_store: column(3)? == "t",
    })
}
