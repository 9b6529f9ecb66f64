//! Reads a connection a little at a time.
//!
//! h2 reads all that has arrived before it hands any call over, and ends the connection if too many of
//! those calls were cancelled already. With a pause after each stretch, a backlog of any length passes.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
};

use tokio::io::{AsyncRead, ReadBuf};

const STRETCH_BYTES: usize = 16 << 10;
/// More than fit in a stretch and the read that ends it, at over 30 bytes each.
pub const MAX_CANCELLED_CALLS: usize = 2048;

pub struct Paced<R> {
    reader: R,
    since_pause: usize,
}

impl<R> Paced<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            since_pause: 0,
        }
    }
}

impl<R: AsyncRead + Unpin> AsyncRead for Paced<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.since_pause >= STRETCH_BYTES {
            self.since_pause = 0;
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        let before = buffer.filled().len();
        let polled = Pin::new(&mut self.reader).poll_read(context, buffer);
        match polled {
            Poll::Ready(_) => self.since_pause += buffer.filled().len() - before,
            Poll::Pending => self.since_pause = 0,
        }
        polled
    }
}
