//! `signerd`: holds a registry's key, and releases no signature before it is in the public log.
//!
//! `grpc` and `http` are thin layers over `authority`, which rests on `custody` and `store`.

mod allocator;
mod authority;
mod cli;
mod commands;
mod custody;
mod grpc;
mod http;
mod installation;
mod listener;
mod metrics;
mod refusal;
mod settings;
mod store;
mod tls;

use std::process::ExitCode;

use clap::Parser;
use pith_signer_terminal::{Context, Exit, Result, conclude};
use rustix::{
    fs::Mode,
    process::{self, DumpableBehavior, Resource, Rlimit},
};

fn main() -> ExitCode {
    let cli = cli::Cli::parse();
    if matches!(
        cli.command,
        cli::Command::Serve(_) | cli::Command::Dev { .. }
    ) {
        allocator::restart_with_fixed_thresholds();
    }
    conclude(
        keep_secrets()
            .and_then(|()| commands::run(cli))
            .map(|()| Exit::Done),
    )
}

/// Whatever we create is its owner's alone, and our memory reaches no core dump or debugger.
fn keep_secrets() -> Result<()> {
    process::umask(Mode::from_raw_mode(0o077));
    process::setrlimit(
        Resource::Core,
        Rlimit {
            current: Some(0),
            maximum: Some(0),
        },
    )
    .and_then(|()| process::set_dumpable_behavior(DumpableBehavior::NotDumpable))
    .or_exit(Exit::Refused, "cannot turn core dumps off")
}
