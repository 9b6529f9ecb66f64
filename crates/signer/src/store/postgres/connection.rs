//! Runs statements in transactions, each within its time limit. A session on which anything fails is
//! closed, and another is opened when one is next needed.

use std::time::{Duration, Instant};

use futures_util::future::{TryFutureExt, try_join, try_join3};
use tokio::{runtime::Runtime, time::timeout};
use tokio_postgres::{Client, Error};

use super::{
    error::{PostgresFailure, Result},
    eviction::evict,
    primary,
    server::Server,
    session::Session,
    transaction::{self, MAX_HOLD},
};
use crate::store::{database::Access, error::StoreError};

/// How long the database may take to answer before the session is given up.
pub const ANSWER_TIMEOUT: Duration = Duration::from_secs(8);

/// How often a writer waits for the head. Between waits, it evicts a holder that has fallen silent.
const LOCK_TRIES: usize = 3;

pub struct Connection {
    server: Server,
    /// Each connection drives itself, on the thread that uses it.
    runtime: Option<Runtime>,
    session: Option<Session>,
    phase: Phase,
}

#[derive(Clone, Copy)]
enum Phase {
    Outside,
    /// `BEGIN` goes with the first statement, which saves a round trip.
    Unsent(Access),
    Open {
        /// When the head must be let go, if it is held.
        deadline: Option<Instant>,
    },
}

impl Connection {
    pub fn new(server: &Server) -> Result<Self, StoreError> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        Ok(Self {
            server: server.clone(),
            runtime: Some(runtime),
            session: None,
            phase: Phase::Outside,
        })
    }

    pub fn begin(&mut self, access: Access) {
        self.phase = Phase::Unsent(access);
    }

    pub fn commit(&mut self) -> Result<()> {
        self.end(async |session| session.commit().await)
    }

    /// Sends a writer's last statement together with the `COMMIT`. `None` if it gave up waiting for a lock.
    ///
    /// If it is the first statement too, it may be sent twice, so it must take effect only once.
    pub fn commit_with<T>(
        &mut self,
        last: impl AsyncFn(&Client) -> Result<T, Error>,
    ) -> Result<Option<T>> {
        let Phase::Open { deadline } = self.phase else {
            return self.whole_transaction(last);
        };
        let time_left = deadline.map_or(Ok(ANSWER_TIMEOUT), |deadline| self.time_left(deadline))?;
        self.phase = Phase::Outside;
        self.on_this_session(ANSWER_TIMEOUT, async |session| {
            let in_time = async {
                let answer = timeout(time_left, last(&session.client)).await;
                Ok(answer.map_err(|_| PostgresFailure::HeldTooLong)??)
            };
            let (value, ()) = try_join(in_time, session.commit()).await?;
            Ok(Some(value))
        })
    }

    fn whole_transaction<T>(
        &mut self,
        only: impl AsyncFn(&Client) -> Result<T, Error>,
    ) -> Result<Option<T>> {
        self.phase = Phase::Outside;
        let committed = self.on_any_session(async |session| {
            let begin = transaction::begin(Access::Write, &session.search_path);
            let begin = session.client.batch_execute(&begin);
            let writing = try_join(begin, only(&session.client)).err_into();
            let (((), value), ()) = try_join(writing, session.commit()).await?;
            Ok(value)
        });
        match committed {
            Err(failure) if failure.is_timeout() => {
                self.free_the_head();
                Ok(None)
            }
            committed => committed.map(Some),
        }
    }

    pub fn rollback(&mut self) {
        // A failure closes the session, which rolls back just as well.
        let _ = self.end(async |session| Ok(session.client.batch_execute("ROLLBACK").await?));
    }

    pub fn keep_alive(&mut self) -> Result<()> {
        self.count_hold_from(Instant::now());
        self.read(async |client| client.batch_execute("SELECT 1").await)
    }

    /// If the head is held, its time limit runs from then.
    pub fn count_hold_from(&mut self, start: Instant) {
        if let Phase::Open {
            deadline: Some(deadline),
        } = &mut self.phase
        {
            *deadline = start + MAX_HOLD;
        }
    }

    /// In the open transaction, or else in one of its own.
    pub fn read<T>(&mut self, work: impl AsyncFn(&Client) -> Result<T, Error>) -> Result<T> {
        if !matches!(self.phase, Phase::Outside) {
            return self.in_transaction(work);
        }
        self.on_any_session(async |session| {
            let client = &session.client;
            let begin = transaction::begin(Access::Read, &session.search_path);
            let begin = client.batch_execute(&begin);
            let commit = client.batch_execute("COMMIT");
            let ((), value, ()) = try_join3(begin, work(client), commit).await?;
            Ok(value)
        })
    }

    /// In the open transaction, or else in one of its own.
    pub fn change<T>(&mut self, work: impl AsyncFn(&Client) -> Result<T, Error>) -> Result<T> {
        if !matches!(self.phase, Phase::Outside) {
            return self.in_transaction(work);
        }
        self.begin(Access::Write);
        let value = self.in_transaction(work).inspect_err(|_| self.rollback())?;
        self.commit()?;
        Ok(value)
    }

    /// For `VACUUM`, which no transaction may hold. It gets none of a transaction's settings.
    pub fn without_transaction(&mut self, sql: &str) -> Result<()> {
        self.on_any_session(async |session| Ok(session.client.batch_execute(sql).await?))
    }

    fn in_transaction<T>(&mut self, work: impl AsyncFn(&Client) -> Result<T, Error>) -> Result<T> {
        let work_alone = async |session: &Session| Ok(work(&session.client).await?);
        match self.phase {
            Phase::Unsent(access) => self.open_transaction(access, &work),
            Phase::Open {
                deadline: Some(deadline),
            } => self.while_holding_the_head(deadline, work_alone),
            _ => self.on_this_session(ANSWER_TIMEOUT, work_alone),
        }
    }

    fn while_holding_the_head<T>(
        &mut self,
        deadline: Instant,
        work: impl AsyncFn(&Session) -> Result<T>,
    ) -> Result<T> {
        let left = self.time_left(deadline)?;
        match self.on_this_session(left, work) {
            Err(PostgresFailure::NoAnswer) => Err(PostgresFailure::HeldTooLong),
            result => result,
        }
    }

    /// With none left, the head is let go.
    fn time_left(&mut self, deadline: Instant) -> Result<Duration> {
        let left = deadline.checked_duration_since(Instant::now());
        left.ok_or_else(|| {
            self.close_session();
            PostgresFailure::HeldTooLong
        })
    }

    /// A writer's first statement is the one that locks the head.
    fn open_transaction<T>(
        &mut self,
        access: Access,
        first: &impl AsyncFn(&Client) -> Result<T, Error>,
    ) -> Result<T> {
        let begin = async |session: &Session| {
            let begin = transaction::begin(access, &session.search_path);
            let begin = session.client.batch_execute(&begin);
            let ((), value) = try_join(begin, first(&session.client)).await?;
            Ok(value)
        };
        let locks_head = access == Access::Write;
        self.phase = Phase::Outside;
        let mut result = self.on_any_session(begin);
        for _ in 1..LOCK_TRIES {
            if !locks_head || !result.as_ref().is_err_and(PostgresFailure::is_timeout) {
                break;
            }
            self.free_the_head();
            result = self.on_any_session(begin);
        }
        let deadline = locks_head.then(|| Instant::now() + MAX_HOLD);
        self.phase = Phase::Open { deadline };
        result
    }

    fn free_the_head(&mut self) {
        if let Err(failure) = self.read(evict) {
            tracing::warn!("cannot free the head: {failure}");
        }
    }

    fn end(&mut self, work: impl AsyncFn(&Session) -> Result<()>) -> Result<()> {
        match std::mem::replace(&mut self.phase, Phase::Outside) {
            Phase::Open { .. } => self.on_this_session(ANSWER_TIMEOUT, work),
            Phase::Outside | Phase::Unsent(_) => Ok(()),
        }
    }

    /// For work that can be done again, as it is if the session died while it was idle.
    fn on_any_session<T>(&mut self, work: impl AsyncFn(&Session) -> Result<T>) -> Result<T> {
        let on_primary = |session: &Session| self.server.is_primary(&session.address);
        if self.session.as_ref().is_some_and(on_primary) {
            match self.on_this_session(ANSWER_TIMEOUT, &work) {
                Err(failure) if failure.closed_the_session() => {}
                result => return result,
            }
        }
        self.close_session();
        self.session = Some(self.runtime().block_on(primary::connect(&self.server))?);
        self.on_this_session(ANSWER_TIMEOUT, work)
    }

    fn on_this_session<T>(
        &mut self,
        limit: Duration,
        work: impl AsyncFn(&Session) -> Result<T>,
    ) -> Result<T> {
        let Some(session) = &self.session else {
            return Err(PostgresFailure::ConnectionLost);
        };
        let answer = async { timeout(limit, work(session)).await };
        let answer = self.runtime().block_on(answer);
        let result = answer.unwrap_or(Err(PostgresFailure::NoAnswer));
        result.inspect_err(|_| self.close_session())
    }

    /// Closing the socket, which takes a turn of the runtime, ends the transaction and frees the head.
    fn close_session(&mut self) {
        self.session = None;
        self.runtime().block_on(tokio::task::yield_now());
    }

    fn runtime(&self) -> &Runtime {
        self.runtime.as_ref().expect("only a drop takes it")
    }
}

impl Drop for Connection {
    /// A plain drop would block, which an async thread must not.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
