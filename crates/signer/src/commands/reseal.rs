//! `signerd reseal`. The new seal key is durable first, and then every key changes in one commit.

use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Result, fail};

use crate::{
    cli::Reseal,
    custody::{SealSource, is_sealed},
    installation::Installation,
    refusal::Refusal,
};

pub fn run(installation: &Installation, arguments: Reseal) -> Result<()> {
    let (new, setting) = match (arguments.key_file, arguments.passphrase_file) {
        (Some(path), _) => (SealSource::KeyFile(path), "key_file"),
        (None, path) => (
            SealSource::PassphraseFile(path.unwrap_or_default()),
            "passphrase_file",
        ),
    };
    let (mut store, custody) = (installation.location()?.open()?, installation.custody()?);
    let _lock = installation.lock()?;
    let sealed: Vec<_> = store.keys()?.into_iter().filter(is_sealed).collect();
    if sealed.is_empty() || new == installation.seal() {
        fail!(
            Refused,
            "there is nothing to change: no key is sealed, or that is the seal key in force"
        );
    }
    sealed
        .iter()
        .try_for_each(|key| custody.open(key).map(drop))?;
    new.create_if_missing()?;
    let seal = new.read()?;
    // Once before the store is locked, as deriving a key from a passphrase is slow.
    custody.reseal(&sealed[0], &seal)?;
    store.write::<_, Refusal>(|store, _| {
        store
            .keys()?
            .iter()
            .try_for_each(|key| store.put_key(&custody.reseal(key, &seal)?))
    })?;

    terminal::print(format_args!(
        "resealed {}",
        pith_signer_core::text::count(sealed.len() as u64, "key")
    ))?;
    if !store.scrub().unwrap_or(false) {
        terminal::note(
            "The earlier sealed copies stay in the store's files until the daemon next starts.",
        );
    }
    terminal::note(format_args!(
        "Now set seal.{setting} to {} in the settings of every replica, and take a new backup.\n\
         Earlier backups still need {}; destroy it together with them.",
        if files::is_standard_stream(new.path()) {
            "a file with that passphrase".into()
        } else {
            files::name(new.path())
        },
        files::name(installation.seal().path())
    ));
    Ok(())
}
