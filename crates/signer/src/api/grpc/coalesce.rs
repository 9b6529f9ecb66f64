//! Sends the replies of one commit in one system call.
//!
//! h2 writes and flushes each reply of over 256 bytes by itself, so a buffered writer would not help.
//! Here it writes into memory, and what has gathered is sent when its connection's task pauses.

use tokio::io::{self, AsyncRead, AsyncWrite, AsyncWriteExt, BufReader};

const BUFFER_BYTES: usize = 64 << 10;

/// The stream to serve on, and the work of sending what is written to it. Poll the two in that order.
pub fn coalesced(
    stream: impl AsyncRead + AsyncWrite,
) -> (
    impl AsyncRead + AsyncWrite + Unpin,
    impl Future<Output = io::Result<()>>,
) {
    let (reader, mut writer) = io::split(stream);
    let (gathering, gathered) = io::duplex(BUFFER_BYTES);
    let writing = async move {
        io::copy_buf(
            &mut BufReader::with_capacity(BUFFER_BYTES, gathered),
            &mut writer,
        )
        .await?;
        writer.shutdown().await
    };
    (io::join(reader, gathering), writing)
}
