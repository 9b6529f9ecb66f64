//! `signerd`: the command line over the `pith_signer` library. Only this side prints, asks, and knows
//! exit statuses.

mod cli;
mod commands;
mod error;

use std::{ffi::c_long, process::ExitCode};

use clap::Parser;
use mimalloc::sys::mi_option_arena_purge_immediate_size;
use pith_signer_terminal::{Context, Exit, Failure, conclude, survive_file_size_limit};
use rustix::{
    fs::Mode,
    process::{self, DumpableBehavior, Resource, Rlimit},
};

/// glibc keeps freed buffers of up to 32 MiB for each thread, so a run of large documents would hold
/// over twice the memory that is in use. Safe Rust cannot tell it not to.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A buffer of this size goes back to the system as soon as it is freed.
const LARGE_BUFFER_KIB: c_long = 1024;

fn main() -> ExitCode {
    mimalloc::option_set(mi_option_arena_purge_immediate_size, LARGE_BUFFER_KIB);
    conclude(run(cli::Cli::parse()))
}

fn run(cli: cli::Cli) -> Result<Exit, Failure> {
    keep_secrets().or_exit(Exit::Refused, "cannot turn core dumps off")?;
    survive_file_size_limit()?;
    commands::run(cli)?;
    Ok(Exit::Done)
}

/// Whatever we create is its owner's alone, and our memory reaches no core dump or debugger.
fn keep_secrets() -> rustix::io::Result<()> {
    process::umask(Mode::from_raw_mode(0o077));
    let none = Rlimit {
        current: Some(0),
        maximum: Some(0),
    };
    process::setrlimit(Resource::Core, none)?;
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)
}
