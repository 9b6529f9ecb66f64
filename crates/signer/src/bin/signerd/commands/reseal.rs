//! `signerd reseal`. The new seal key is durable first, and then every key changes in one commit.

use pith_signer::{
    custody::{SealSource, is_sealed},
    installation::Installation,
};
use pith_signer_core::text::count;
use pith_signer_files as files;
use pith_signer_terminal as terminal;

use crate::{
    cli::Reseal,
    error::{CommandError, Result, fail},
};

pub fn run(installation: &Installation, arguments: Reseal) -> Result<()> {
    let new = match arguments.key_file {
        Some(path) => SealSource::KeyFile(path),
        None => SealSource::PassphraseFile(arguments.passphrase_file.unwrap_or_default()),
    };
    let mut store = installation.location()?.open()?;
    let custody = installation.custody()?;
    let _lock = installation.lock()?;
    let sealed: Vec<_> = store.keys()?.into_iter().filter(is_sealed).collect();
    if sealed.is_empty() || new == installation.seal() {
        fail!(
            Refused,
            "there is nothing to change: no key is sealed, or that is the seal key in force"
        );
    }
    for key in &sealed {
        custody.open(key)?;
    }
    new.create_if_missing()?;
    let seal = new.read()?;
    // Once before the store is locked, as deriving a key from a passphrase is slow.
    custody.reseal(&sealed[0], &seal)?;
    store.write::<_, CommandError>(|store, _| {
        for key in store.keys()? {
            store.put_key(&custody.reseal(&key, &seal)?)?;
        }
        Ok(())
    })?;

    let keys = count(sealed.len() as u64, "key");
    terminal::print(format_args!("resealed {keys}"))?;
    if !store.scrub().unwrap_or(false) {
        terminal::note(
            "The earlier sealed copies stay in the store's files until the daemon next starts.",
        );
    }
    say_next_steps(&installation.seal(), &new);
    Ok(())
}

fn say_next_steps(old: &SealSource, new: &SealSource) {
    let (setting, secret) = match new {
        SealSource::KeyFile(_) => ("key_file", "key"),
        SealSource::PassphraseFile(_) => ("passphrase_file", "passphrase"),
    };
    let value = if files::is_standard_stream(new.path()) {
        format!("a file with that {secret}")
    } else {
        files::name(new.path())
    };
    let old = files::name(old.path());
    terminal::note(format_args!(
        "Now set seal.{setting} to {value} in the settings of every replica, and take a new backup.\n\
         Earlier backups still need {old}; destroy it together with them."
    ));
}
