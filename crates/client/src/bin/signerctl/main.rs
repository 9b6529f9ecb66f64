//! `signerctl`: signs for builders, changes keys for operators, and verifies for auditors.

mod adopt;
mod canon;
mod cli;
mod daemon;
mod documents;
mod key_changes;
mod key_reading;
mod lines;
mod log;
mod offline;
mod output;
mod prover;
mod report;
mod sign;
mod status;
mod verify;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use cli::{Cli, Command, Key, Log, Recovery, Token};
use output::Output;
use pith_signer_terminal::{Exit, Result, conclude, manuals};

fn main() -> ExitCode {
    conclude(run(Cli::parse()))
}

fn run(cli: Cli) -> Result<Exit> {
    let (daemon, output) = (&cli.connection, Output { json: cli.json });
    match cli.command {
        Command::Sign(arguments) => return sign::run(daemon, &arguments),
        Command::Verify(arguments) => return verify::run(&arguments, output),
        Command::Canon { file } => return canon::canon(&file),
        Command::Digest { file, raw } => return canon::digest(&file, raw, output),
        Command::Status => return status::run(daemon, output),
        Command::Log(Log::Adopt { files, yes }) => return adopt::run(daemon, &files, yes, output),
        Command::Log(Log::Proof(arguments)) => return log::proof(daemon, &arguments, output),
        Command::Log(Log::List(arguments)) => log::list(daemon, arguments, output),
        Command::Log(Log::Audit(arguments)) => log::audit(&arguments, output),
        Command::Key(Key::List { keys }) => key_reading::list(daemon, keys.as_deref(), output),
        Command::Key(Key::Export {
            key_id,
            format,
            keys,
        }) => key_reading::export(daemon, keys.as_deref(), &key_id, format),
        Command::Key(Key::Fetch { url, out, trust }) => {
            key_reading::fetch(&url, &out, trust, output)
        }
        Command::Key(Key::Rotate(arguments)) => key_changes::rotate(daemon, &arguments, output),
        Command::Key(Key::Cancel(consent)) => key_changes::cancel(daemon, &consent, output),
        Command::Key(Key::Revoke(arguments)) => key_changes::revoke(daemon, arguments, output),
        Command::Token(Token::New { name, allow, out }) => {
            offline::token(&name, &allow, out, output)
        }
        Command::Recovery(Recovery::Keygen { out }) => offline::keygen(&out, output),
        Command::Recovery(Recovery::Sign {
            request,
            key,
            out,
            yes,
        }) => offline::approve(&request, &key, &out, yes),
        Command::Manuals { folder } => manuals::write(Cli::command(), &folder),
    }
    .map(|()| Exit::Done)
}
