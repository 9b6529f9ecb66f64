//! One module for each thing that `signerd` does.

mod backup;
mod catch_up;
mod catch_up_vouchers;
mod check;
mod check_credentials;
mod dev;
mod drill;
mod init;
mod move_store;
mod recovery;
mod reseal;
mod restore;
mod serve;

use clap::CommandFactory;
use pith_signer::installation::Installation;
use pith_signer_terminal::manuals;

use crate::{
    cli::{Cli, Command, Recovery},
    error::Result,
};

pub fn run(cli: Cli) -> Result<()> {
    let installation = Installation::load(cli.data, cli.config)?;
    match cli.command {
        Command::Init(arguments) => init::run(&installation, arguments),
        Command::Serve(arguments) => serve::run(&installation, &arguments),
        Command::Dev { serve, key } => dev::run(&installation, &serve, key),
        Command::Check => check::run(&installation),
        Command::Backup { file } => backup::run(&installation, &file),
        Command::Restore(arguments) => restore::run(&installation, &arguments),
        Command::Reseal(arguments) => reseal::run(&installation, arguments),
        Command::MoveStore { yes } => move_store::run(&installation, yes),
        Command::Recovery(Recovery::Prepare(arguments)) => {
            recovery::prepare(&installation, &arguments)
        }
        Command::Recovery(Recovery::Apply { approvals, yes }) => {
            recovery::apply(&installation, &approvals, yes)
        }
        Command::Manuals { folder } => Ok(manuals::write(Cli::command(), &folder)?),
    }
}
