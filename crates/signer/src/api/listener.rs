//! Accepts connections up to a limit, and drains them when the daemon stops.

use std::{
    collections::VecDeque,
    io,
    pin::{Pin, pin},
    sync::Arc,
    time::Duration,
};

use hyper_util::server::graceful::GracefulConnection;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream, UnixListener, UnixStream},
    sync::{Semaphore, watch},
    task::AbortHandle,
    time::{sleep, timeout},
};
use tokio_io_timeout::TimeoutStream;

use crate::access::Seat;

/// How long a client may take over a handshake or a request, or leave a reply unread.
pub const CLIENT_TIMEOUT: Duration = Duration::from_secs(10);
/// A load balancer fails a request that it sends just as we close, so it must be the first to. The
/// common ones wait for between one minute and ten.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(620);

/// How long the calls under way on a closing connection may take.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a drained connection stays open.
const LINGER: Duration = Duration::from_millis(500);

/// Becomes true when the daemon is to stop.
pub type Stopping = watch::Receiver<bool>;

pub trait Listener: Send + Sync + 'static {
    type Stream: Send;

    fn next(&self) -> impl Future<Output = io::Result<Self::Stream>> + Send;
}

impl Listener for UnixListener {
    type Stream = UnixStream;

    async fn next(&self) -> io::Result<UnixStream> {
        Ok(self.accept().await?.0)
    }
}

impl Listener for TcpListener {
    type Stream = TcpStream;

    async fn next(&self) -> io::Result<TcpStream> {
        let (stream, _) = self.accept().await?;
        // It fails only for a peer that has already gone.
        let _ = stream.set_nodelay(true);
        Ok(stream)
    }
}

/// Runs `handle` for each connection until the daemon stops, then waits for those still open.
pub async fn run<L: Listener, F>(
    listener: L,
    limit: u16,
    mut stopping: Stopping,
    handle: impl Fn(L::Stream, Seat) -> F,
) where
    F: Future<Output = ()> + Send + 'static,
{
    let slots = Arc::new(Semaphore::new(limit.into()));
    // Oldest first. Those that have ended are cleared out now and then.
    let mut seated = VecDeque::<(Seat, AbortHandle)>::new();
    loop {
        let accepted = tokio::select! {
            accepted = listener.next() => accepted,
            () = stopped(&mut stopping) => break,
        };
        let stream = match accepted {
            Ok(stream) => stream,
            Err(error) => {
                tracing::warn!("cannot accept a connection: {error}");
                sleep(Duration::from_millis(100)).await;
                continue;
            }
        };
        if seated.len() >= limit.into() {
            seated.retain(|(_, task)| !task.is_finished());
        }
        if slots.available_permits() == 0 {
            let unclaimed = seated.iter().position(|(seat, _)| !seat.is_claimed());
            // With every seat claimed the newcomer is closed at once, so that it can try another replica.
            let Some((_, oldest)) = unclaimed.and_then(|position| seated.remove(position)) else {
                continue;
            };
            oldest.abort();
        }
        let slot = slots.clone().acquire_owned().await;
        let seat = Seat::default();
        let connection = handle(stream, seat.clone());
        let task = tokio::spawn(async move {
            connection.await;
            drop(slot);
        });
        seated.push_back((seat, task.abort_handle()));
    }
    drop(listener);
    let _ = slots.acquire_many(limit.into()).await;
}

async fn stopped(stopping: &mut Stopping) {
    let _ = stopping.wait_for(|stop| *stop).await;
}

/// A stream that fails when its peer stops reading.
pub fn with_write_timeout<S: AsyncRead + AsyncWrite>(stream: S) -> Pin<Box<TimeoutStream<S>>> {
    let mut stream = TimeoutStream::new(stream);
    stream.set_write_timeout(Some(CLIENT_TIMEOUT));
    Box::pin(stream)
}

/// Serves a connection until it ends, `expired` ends, or the daemon stops. Calls under way may finish.
pub async fn drive(
    connection: impl GracefulConnection,
    expired: impl Future<Output = ()>,
    mut stopping: Stopping,
) {
    let mut connection = pin!(connection);
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        () = expired => {}
        () = stopped(&mut stopping) => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = timeout(DRAIN_TIMEOUT, connection.as_mut()).await;
    // A client whose next write meets a closed socket gives up the replies that it has not yet read.
    if *stopping.borrow() {
        sleep(LINGER).await;
    }
}
