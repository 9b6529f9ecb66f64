//! Sends the replies of one commit in one system call.
//!
//! h2 writes and flushes each reply of over 256 bytes by itself, so a buffered writer would not help.
//! Here it writes into memory, and what has gathered is sent when its connection's task pauses.

use tokio::io::{self, AsyncWrite, AsyncWriteExt, BufReader};

const BUFFER_BYTES: usize = 64 << 10;

/// What to write to, and the work of sending that on to `writer`. Poll the two in that order.
pub fn coalesced(
    mut writer: impl AsyncWrite + Unpin,
) -> (
    impl AsyncWrite + Unpin,
    impl Future<Output = io::Result<()>>,
) {
    let (gathering, gathered) = io::duplex(BUFFER_BYTES);
    let writing = async move {
        io::copy_buf(
            &mut BufReader::with_capacity(BUFFER_BYTES, gathered),
            &mut writer,
        )
        .await?;
        writer.shutdown().await
    };
    (gathering, writing)
}
