//! Reads only a stretch of a connection in each turn of its task.
//!
//! h2 reads all that has arrived before it hands any call over, and ends the connection if too many of
//! those calls were cancelled already. A stretch at a time, a backlog of any length passes.

use std::{
    future::poll_fn,
    io,
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::{Context, Poll},
};

use tokio::io::{AsyncRead, ReadBuf};

const STRETCH_BYTES: usize = 32 << 10;
/// More than fit in a stretch and the read that ends it, at 30 bytes or more each.
pub const MAX_CANCELLED_CALLS: usize = 4096;

/// The bytes read in this turn.
#[derive(Clone, Default)]
pub struct Pace(Arc<AtomicUsize>);

pub struct Paced<R> {
    reader: R,
    pace: Pace,
}

impl Pace {
    pub fn reader<R>(&self, reader: R) -> Paced<R> {
        let pace = self.clone();
        Paced { reader, pace }
    }

    /// Runs the work that reads.
    pub async fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        let turn = |context: &mut Context<'_>| {
            self.0.store(0, Relaxed);
            work.as_mut().poll(context)
        };
        poll_fn(turn).await
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Paced<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.pace.0.load(Relaxed) >= STRETCH_BYTES {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let before = buffer.filled().len();
        let polled = Pin::new(&mut self.reader).poll_read(context, buffer);
        let read = buffer.filled().len() - before;
        self.pace.0.fetch_add(read, Relaxed);
        polled
    }
}
