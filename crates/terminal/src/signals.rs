//! Signals that would end a program without a word.

use std::sync::Arc;

use signal_hook::consts::SIGXFSZ;

use crate::failure::{Context, Exit, Result};

/// Caught, the signal makes the write that passes a file-size limit fail, and does not end the process.
pub fn survive_file_size_limit() -> Result<()> {
    let registered = signal_hook::flag::register(SIGXFSZ, Arc::default());
    registered.or_exit(Exit::Refused, "cannot handle signals")?;
    Ok(())
}
