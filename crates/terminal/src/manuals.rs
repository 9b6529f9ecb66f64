//! Man pages and shell completions, made from a program's own command line.

use std::{fs, path::Path};

use clap_complete::Shell;
use pith_signer_files::written;

use crate::failure::Result;

pub fn write(mut command: clap::Command, folder: &Path) -> Result<()> {
    let name = command.get_name().to_owned();
    written(folder, fs::create_dir_all(folder))?;
    for shell in [Shell::Bash, Shell::Fish, Shell::Zsh] {
        written(
            folder,
            clap_complete::generate_to(shell, &mut command.clone(), &name, folder),
        )?;
    }
    command = command.disable_help_subcommand(true);
    Ok(written(folder, clap_mangen::generate_to(command, folder))?)
}
