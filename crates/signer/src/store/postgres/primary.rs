//! Finds the server that takes writes. Every address is tried at once, so one that hangs hides no other.

use std::{cmp::Reverse, time::Duration};

use futures_util::{
    StreamExt,
    future::{join_all, ready},
    stream::{self, FuturesUnordered, LocalBoxStream},
};
use tokio::{
    net::lookup_host,
    time::{Instant, timeout, timeout_at},
};

use super::{
    address::Address,
    connection::ANSWER_TIMEOUT,
    error::{PostgresFailure, Result},
    server::Server,
    session::Session,
};

/// Once one server is found, how long the others have to show that they take writes too.
const GRACE: Duration = Duration::from_millis(300);

/// Each promotion starts a higher one.
const TIMELINE: &str =
    "SELECT ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::bigint";

type Attempt = Result<Session, (Address, PostgresFailure)>;

pub async fn connect(server: &Server) -> Result<Session> {
    let sessions = open_all(server).await?;
    let mut session = choose(server, sessions).await;
    server.settle_on(&mut session);
    Ok(session)
}

/// There is at least one.
async fn open_all(server: &Server) -> Result<Vec<Session>> {
    let hosts = server.hosts();
    let mut attempts = stream::select_all(hosts.iter().map(|host| attempts_at(server, host)));
    let mut deadline = Instant::now() + ANSWER_TIMEOUT;
    let mut sessions = Vec::new();
    let mut failures = Vec::new();
    while let Ok(Some(attempt)) = timeout_at(deadline, attempts.next()).await {
        match attempt {
            Ok(session) => {
                sessions.push(session);
                deadline = deadline.min(Instant::now() + GRACE);
            }
            Err(failure) => failures.push(failure),
        }
    }
    if sessions.is_empty() {
        return Err(explain(hosts, &failures));
    }
    Ok(sessions)
}

/// One for each address of the host, in the order in which they end.
fn attempts_at<'a>(server: &'a Server, host: &'a Address) -> LocalBoxStream<'a, Attempt> {
    let attempt = async |address: Address| {
        let session = Session::open(server, address.clone()).await;
        session.map_err(|failure| (address, failure))
    };
    let attempts = move |resolved: Result<Vec<Address>>| match resolved {
        Ok(addresses) => {
            FuturesUnordered::from_iter(addresses.into_iter().map(attempt)).left_stream()
        }
        Err(failure) => stream::once(ready(Err((host.clone(), failure)))).right_stream(),
    };
    stream::once(resolve(host)).flat_map(attempts).boxed_local()
}

async fn resolve(host: &Address) -> Result<Vec<Address>> {
    if host.ip.is_some() || host.is_socket() {
        return Ok(vec![host.clone()]);
    }
    let found = lookup_host((host.name.as_str(), host.port)).await;
    let found = found.map_err(|cause| PostgresFailure::Unresolved(cause.into()))?;
    let addresses = found.map(|socket| Address {
        ip: Some(socket.ip()),
        ..host.clone()
    });
    Ok(addresses.collect())
}

/// For each host, its last failure: an address where nothing listens fails first, and says least.
fn explain(hosts: &[Address], failures: &[(Address, PostgresFailure)]) -> PostgresFailure {
    let failure_of = |host: &Address| {
        let last = failures.iter().rfind(|(address, _)| address.is_of(host));
        last.map_or(PostgresFailure::NoAnswer, |(_, failure)| failure.clone())
    };
    let has_remedy = |failure: &PostgresFailure| {
        matches!(
            failure,
            PostgresFailure::TooOld | PostgresFailure::StatementPooling
        )
    };
    if let Some(failure) = hosts.iter().map(failure_of).find(has_remedy) {
        return failure;
    }
    if let [host] = hosts {
        return failure_of(host);
    }
    let each = hosts
        .iter()
        .map(|host| format!("{host}: {}", failure_of(host)));
    PostgresFailure::NoPrimary(each.collect())
}

/// A primary that was replaced may still take writes, so the latest timeline wins. Among equals, which
/// are ways to one server, the one in use is kept, or else the first is taken.
async fn choose(server: &Server, mut sessions: Vec<Session>) -> Session {
    if sessions.len() == 1 {
        return sessions.remove(0);
    }
    let timelines = join_all(sessions.iter().map(timeline)).await;
    let rank = |(session, timeline): &(Session, Option<i64>)| {
        let address = &session.address;
        let position = server.hosts().iter().position(|host| address.is_of(host));
        (*timeline, server.is_primary(address), Reverse(position))
    };
    let best = sessions.into_iter().zip(timelines).max_by_key(rank);
    best.expect("there is a session").0
}

async fn timeline(session: &Session) -> Option<i64> {
    let row = timeout(
        ANSWER_TIMEOUT,
        session.client.query_typed_one(TIMELINE, &[]),
    )
    .await;
    row.ok()?.ok()?.try_get(0).ok()
}
