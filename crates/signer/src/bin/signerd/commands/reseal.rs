//! `signerd reseal`. The new seal key is durable first, and then every key changes in one commit.
//! If it is cut short, running it again finishes it.

use pith_signer::{
    custody::{Custody, CustodyError, Seal, SealSource, is_sealed},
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
    let given = [
        arguments.key_file.map(SealSource::KeyFile),
        arguments.passphrase_file.map(SealSource::PassphraseFile),
        arguments.vault_key.map(SealSource::VaultKey),
        arguments.aws_kms_key.map(SealSource::AwsKmsKey),
    ];
    let new = given.into_iter().flatten().next();
    let new = new.expect("the command line requires one");
    let settings = &installation.settings;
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
            new.create_if_missing()?;
            reseal(&mut store, &custody, &sealed[0], &new.read(settings)?)?;
            terminal::print(format_args!("resealed {keys}"))?;
        }
        // An earlier run was cut short after its commit.
        Err(_) if open_all(&Custody::under(new.read(settings)), &sealed).is_ok() => {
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

fn reseal(store: &mut Store, custody: &Custody, sample: &StoredKey, seal: &Seal) -> Result<()> {
    // Once before the store is locked, as a passphrase or a key service is slow the first time.
    custody.reseal(sample, seal)?;
    terminal::note("If this is cut short, keep both the old and the new secret, and run it again.");
    store.write::<_, CommandError>(|store, _| {
        for key in store.keys()? {
            store.put_key(&custody.reseal(&key, seal)?)?;
        }
        Ok(())
    })
}

fn say_next_steps(old: &SealSource, new: &SealSource) {
    let setting = new.setting();
    let value = if new.path().is_some_and(files::is_standard_stream) {
        "a file with that secret".into()
    } else {
        new.to_string()
    };
    terminal::note(format_args!(
        "Now set seal.{setting} to {value} in the settings of every replica, and take a new backup.\n\
         Earlier backups still need {old}; destroy it together with them."
    ));
}
