//! `signerctl`: signs for builders, changes keys for operators, and verifies for auditors.

mod adopt;
mod canon;
mod cli;
mod daemon;
mod document;
mod documents;
mod evidence;
mod freshness;
mod key_changes;
mod key_fetch;
mod key_list;
mod known_digests;
mod lines;
mod log_audit;
mod log_compare;
mod log_list;
mod log_proof;
mod offline;
mod output;
mod pieces;
mod reissue;
mod report;
mod retract;
mod sign;
mod sources;
mod status;
mod summary;
mod tally;
mod values;
mod verify;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use cli::{Cli, Command, Key, Log, Recovery, Token, Witness};
use output::Output;
use pith_signer_terminal::{Exit, Result, conclude, manuals, survive_file_size_limit};

fn main() -> ExitCode {
    conclude(run(Cli::parse()))
}

fn run(cli: Cli) -> Result<Exit> {
    survive_file_size_limit()?;
    let daemon = &cli.connection;
    let output = Output::new(cli.json);
    match cli.command {
        Command::Sign(arguments) => return sign::run(daemon, &arguments),
        Command::Verify(arguments) => return verify::run(daemon, &arguments, output),
        Command::Reissue(arguments) => return reissue::run(daemon, &arguments, output),
        Command::Canon { file } => return canon::canon(&file),
        Command::Digest { file, raw } => return canon::digest(&file, raw, output),
        Command::Status => return status::run(daemon, output),
        Command::Log(Log::Adopt { files, yes }) => return adopt::run(daemon, &files, yes, output),
        Command::Log(Log::Proof(arguments)) => return log_proof::run(daemon, &arguments, output),
        Command::Log(Log::Compare(arguments)) => {
            return log_compare::run(daemon, &arguments, output);
        }
        Command::Log(Log::List(arguments)) => log_list::run(daemon, &arguments, output),
        Command::Log(Log::Audit(arguments)) => log_audit::run(daemon, &arguments, output),
        Command::Log(Log::Retract(arguments)) => retract::run(daemon, &arguments, output),
        Command::Log(Log::Watch(arguments)) => watch::run(daemon, &arguments, output),
        Command::Evidence(arguments) => evidence::run(daemon, &arguments, output),
        Command::Witness(Witness::Keygen { name, url, out }) => {
            offline::witness_key(&name, url.as_deref(), &out, output)
        }
        Command::Key(Key::List { keys }) => key_list::list(daemon, keys.as_deref(), output),
        Command::Key(Key::Export {
            key_id,
            format,
            keys,
        }) => key_list::export(daemon, keys.as_deref(), &key_id, format),
        Command::Key(Key::Fetch { url, out, trust }) => {
            key_fetch::run(daemon, &url, &out, trust, output)
        }
        Command::Key(Key::Rotate(arguments)) => key_changes::rotate(daemon, &arguments, output),
        Command::Key(Key::Cancel(consent)) => key_changes::cancel(daemon, &consent, output),
        Command::Key(Key::Revoke(arguments)) => key_changes::revoke(daemon, arguments, output),
        Command::Token(Token::New {
            name,
            allow,
            expires,
            out,
        }) => offline::token(&name, &allow, expires, out, output),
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
