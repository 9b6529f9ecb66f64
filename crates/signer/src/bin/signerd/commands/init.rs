//! `signerd init`. All input is checked before anything is stored.

use pith_signer::{
    installation::Installation,
    ledger::{Genesis, State, clock::SystemClock},
};
use pith_signer_core::{
    digest::Digest,
    history::{History, RecoveryKeys},
    origin::Origin,
};
use pith_signer_files as files;
use pith_signer_secrets::{key_file, private_key::PrivateKey};
use pith_signer_terminal as terminal;

use super::move_store;
use crate::{
    cli::{FirstKey, Init, RecoveryKeyFiles},
    error::{Result, fail},
};

const MAX_RECOVERY_KEYS: usize = 16;

/// Whether the history holds the key in keys.example/, whose seed is no secret.
pub fn has_throwaway_key(history: &History) -> bool {
    let throwaway = PrivateKey::from_seed(&Digest::of("pith-signer throwaway key").0).public();
    history
        .keys()
        .by_fingerprint(throwaway.fingerprint())
        .is_some()
}

pub fn run(installation: &Installation, arguments: Init) -> Result<()> {
    let recovery = recovery_keys(&arguments.recovery)?;
    let genesis = genesis(arguments.origin, arguments.key, recovery, false)?;
    let _lock = installation.lock()?;
    let state = create(installation, genesis)?;
    let history = &state.history;
    let key = history.active();
    terminal::print(format_args!(
        "origin       {}\nactive key   {}\nfingerprint  {}\npin          {}",
        history.origin(),
        key.id,
        key.fingerprint(),
        history.pin()
    ))?;
    let seal = installation.seal();
    let seal_file = seal.path().filter(|path| path.exists());
    if let Some(path) = seal_file.filter(|path| path.starts_with(&installation.folder)) {
        terminal::note(format_args!(
            "The seal key is {}, beside the store that it protects.\n\
             Move it out of that folder, and name its new place in the settings as seal.key_file.",
            files::name(path)
        ));
    }
    if seal_file.is_some() {
        terminal::note(
            "Keep a copy of the seal key or passphrase: a backup does not hold it, and is useless without it.",
        );
    }
    if has_throwaway_key(history) {
        terminal::note(
            "warning: this is the throwaway key from keys.example/, and `signerd serve` will refuse it.",
        );
    }
    Ok(())
}

pub fn genesis(
    origin: Origin,
    key: FirstKey,
    recovery: Option<RecoveryKeys>,
    trial: bool,
) -> Result<Genesis> {
    let import = key
        .import_key
        .as_deref()
        .map(key_file::read_private_key)
        .transpose()?;
    if let Some(seed) = &import {
        let public = PrivateKey::from_seed(seed).public();
        let found = public.fingerprint();
        if let Some(expected) = key.expect_fingerprint.filter(|expected| *expected != found) {
            fail!(
                Refused,
                "the key's fingerprint is {found}, not {expected}; it may be another key, or the public half. Nothing was stored"
            );
        }
        if recovery
            .as_ref()
            .is_some_and(|recovery| recovery.keys_b64.contains(&public))
        {
            fail!(
                Usage,
                "the imported key cannot be a recovery key too; make one with `signerctl recovery keygen`"
            );
        }
    }
    Ok(Genesis {
        origin,
        key_id: key.key_id,
        import,
        recovery,
        trial,
    })
}

/// The caller holds the folder's lock.
pub fn create(installation: &Installation, genesis: Genesis) -> Result<State> {
    let location = installation.location()?;
    if location.exists()? {
        fail!(
            Refused,
            "{location} is a store already, and a store is never replaced; for a new registry, give another --data"
        );
    }
    move_store::check_not_needed(installation)?;
    if installation.head_file().exists() {
        fail!(
            Refused,
            "{} has had a store, which is missing; put it back or run `signerd restore`. For a new registry, give another --data",
            files::name(&installation.folder)
        );
    }
    if installation.seals_new_keys() || genesis.import.is_some() {
        installation.seal().create_if_missing()?;
        installation.seal().read(&installation.settings)?;
    }
    let new_keys = installation.new_keys()?;
    let state = genesis.create(
        &location,
        &installation.head_file(),
        &new_keys,
        &SystemClock,
    )?;
    let settings = &installation.settings;
    if settings.vault.is_some() || settings.aws_kms.is_some() {
        // These tables alone, with no `custody`, leave the keys sealed.
        let place = new_keys.custody().describe_new_keys()?;
        terminal::note(format_args!("New keys are {place}."));
    }
    Ok(state)
}

pub fn recovery_keys(arguments: &RecoveryKeyFiles) -> Result<Option<RecoveryKeys>> {
    let mut keys_b64 = Vec::new();
    for path in &arguments.recovery_key {
        let key = key_file::read_public_key(path)?;
        if keys_b64.contains(&key) {
            fail!(
                Usage,
                "{} repeats a recovery key; each must be a different key",
                files::name(path)
            );
        }
        keys_b64.push(key);
    }
    let count = keys_b64.len();
    if count == 0 {
        return Ok(None);
    }
    let majority = count / 2 + 1;
    let threshold = arguments.recovery_threshold.unwrap_or(majority);
    if count > MAX_RECOVERY_KEYS || !(1..=count).contains(&threshold) {
        fail!(
            Usage,
            "give at most {MAX_RECOVERY_KEYS} recovery keys, and a --recovery-threshold from 1 to their number ({count})"
        );
    }
    Ok(Some(RecoveryKeys {
        threshold,
        keys_b64,
    }))
}
