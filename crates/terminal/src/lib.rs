//! What `signerd` and `signerctl` say to people and scripts: output, prompts, progress, exit
//! statuses and man pages. Only those programs' commands use it, and no library does.
//!
//! This crate is internal to them, and its items may change in any release.
#![doc(hidden)]

mod console;
mod failure;
pub mod manuals;
pub mod recovery;
mod signals;
mod times;

pub use console::{
    conclude, confirm, entry_progress, is_interactive, note, print, print_exact, print_lines,
    progress,
};
pub use failure::{Context, Exit, Failure, Result};
pub use signals::survive_file_size_limit;
pub use times::{future_time, past_time};
