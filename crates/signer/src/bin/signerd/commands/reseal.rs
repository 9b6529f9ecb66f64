//! `signerd reseal`. The new seal key is durable first, and then every key changes in one commit.
//! If it is cut short, running it again finishes it.

use pith_signer::{
    custody::{Custody, CustodyError, SealSource, is_sealed},
    installation::Installation,
    store::{Store, StoredKey},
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
    let keys = count(sealed.len() as u64, "key");
    match open_all(&custody, &sealed) {
        Ok(()) => {
            reseal(&mut store, &custody, &sealed[0], &new)?;
            terminal::print(format_args!("resealed {keys}"))?;
        }
        // An earlier run was cut short after its commit.
        Err(_) if open_all(&Custody::new(new.read(), None), &sealed).is_ok() => {
            let new = files::name(new.path());
            terminal::print(format_args!(
                "resealed {keys} already: {new} opens the store now"
            ))?;
        }
        Err(error) => return Err(error.into()),
    }
    say_next_steps(&installation.seal(), &new);
    if !store.scrub().unwrap_or(false) {
        terminal::note(
            "The earlier sealed copies stay in the store's files until the daemon next starts.",
        );
    }
    Ok(())
}

fn open_all(custody: &Custody, keys: &[StoredKey]) -> Result<(), CustodyError> {
    keys.iter().try_for_each(|key| custody.open(key).map(drop))
}

fn reseal(
    store: &mut Store,
    custody: &Custody,
    sample: &StoredKey,
    new: &SealSource,
) -> Result<()> {
    new.create_if_missing()?;
    let seal = new.read()?;
    // Once before the store is locked, as deriving a key from a passphrase is slow.
    custody.reseal(sample, &seal)?;
    terminal::note("If this is cut short, keep both the old and the new secret, and run it again.");
    store.write::<_, CommandError>(|store, _| {
        for key in store.keys()? {
            store.put_key(&custody.reseal(&key, &seal)?)?;
        }
        Ok(())
    })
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
