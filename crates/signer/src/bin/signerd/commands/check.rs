//! `signerd check`: everything that `serve` would trip over, and more, with nothing changed.

use std::{fmt::Display, fs, os::unix::fs::PermissionsExt, path::Path};

use pith_signer::{
    custody::Custody,
    expiry::Expiry,
    installation::Installation,
    ledger::{
        NewKeys, Seen, State, StrayMarkers, check_may_sign,
        clock::{self, ClockGuard, Reading, SystemClock},
        rollover::Policy,
    },
    precautions::{self, Intent, Precaution},
    publish::Contacts,
    store::{Server, Store},
};
use pith_signer_core::{
    history::History,
    text::{count, printable},
};
use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Context, Exit};

use super::{check_credentials, init::has_throwaway_key, move_store};
use crate::error::{Result, fail};

/// Permission bits. A group may have access: that is how systemd and Kubernetes hand out secrets and
/// volumes.
const OTHERS_ACCESS: u32 = 0o007;
const OTHERS_WRITE: u32 = 0o002;

pub fn run(installation: &Installation) -> Result<()> {
    let mut failures = 0;
    let mut report = |what: &str, outcome: Result<String>| match outcome {
        Ok(found) => terminal::print(format_args!("ok      {what:12} {found}")),
        Err(failure) => {
            failures += 1;
            terminal::print(format_args!("FAILED  {what:12} {failure}"))
        }
    };
    let mut expiries = Vec::new();
    let mut store = open(installation, &mut expiries);
    let trial = match &mut store {
        Ok(store) => store.is_trial().unwrap_or(false),
        Err(_) => false,
    };
    report("settings", settings(installation, trial))?;
    report("permissions", permissions(installation))?;
    if let Some(outcome) = check_credentials::certificate(installation, &mut expiries) {
        report("certificate", outcome)?;
    }
    match store.and_then(|store| load(installation, store)) {
        Err(failure) => report("store", Err(failure))?,
        Ok((mut store, state)) => {
            report("store", log(&mut store, &state))?;
            // One for all, so that a wrong PIN is tried once.
            let new_keys = installation.new_keys();
            let mut strays = Vec::new();
            match new_keys {
                Err(error) => report("keys", Err(error.into()))?,
                Ok(new_keys) => {
                    report("keys", keys(new_keys.custody(), &mut store, &state, trial))?;
                    report(
                        "custody",
                        custody(&new_keys, &mut store, &state, &mut strays),
                    )?;
                }
            }
            report("clock", clock(&mut store, &state))?;
            warn(installation, &mut store, &state, trial)?;
            for stray in strays {
                print_warning("stray key", &stray)?;
            }
        }
    }
    for warning in check_credentials::warnings(installation, expiries) {
        print_warning("expiry", &warning)?;
    }
    if failures > 0 {
        fail!(Refused, "{} failed", count(failures, "check"));
    }
    Ok(())
}

/// These do not fail the check.
fn warn(installation: &Installation, store: &mut Store, state: &State, trial: bool) -> Result<()> {
    let history = &state.history;
    // A store that cannot be read has failed above.
    let outstanding = precautions::outstanding(store, history, Intent::of(&installation.settings));
    for precaution in outstanding.unwrap_or_default() {
        match precaution {
            Precaution::Adopt(_) => print_warning("adoption", &precaution)?,
            Precaution::BackUp(_) => print_warning("backup", &precaution)?,
        }
    }
    if StrayMarkers::find(store, state).is_ok_and(|found| found != StrayMarkers::None) {
        let warning = "the log marks a list that the store lacks, as release 0.1.0 can leave it, so audits are undecided; make again with `signerctl log retract` any retraction that is missing, or else retract the marker";
        print_warning("retractions", &warning)?;
    }
    if !trial && history.recovery().is_none() {
        let warning = "there are no recovery keys, and none can be added: a lost seal key or token, or a thief who rotates, ends this registry's key history; guard the backups";
        print_warning("recovery", &warning)?;
    }
    Ok(())
}

fn print_warning(what: &str, warning: &dyn Display) -> Result<()> {
    Ok(terminal::print(format_args!(
        "warning {what:12} {warning}"
    ))?)
}

fn open(installation: &Installation, expiries: &mut Vec<Expiry>) -> Result<Store> {
    move_store::check_not_needed(installation)?;
    let location = installation.location()?;
    expiries.extend(location.certificate_expiry());
    Ok(location.open()?)
}

fn settings(installation: &Installation, trial: bool) -> Result<String> {
    let settings = &installation.settings;
    Policy::new(settings, trial).map_err(|error| Exit::Usage.because(error))?;
    let contacts = Contacts::load(settings)?;
    let mut found = vec![count(settings.callers.len() as u64, "caller")];
    found.extend(
        contacts
            .panel
            .map(|panel| count(panel.count() as u64, "witness")),
    );
    found.extend(
        contacts
            .calendars
            .map(|calendars| count(calendars.count() as u64, "calendar")),
    );
    Ok(found.join(", "))
}

fn permissions(installation: &Installation) -> Result<String> {
    let folder = &installation.folder;
    let mut secrets = installation.settings.secret_files();
    secrets.extend(installation.seal().path().map(Into::into));
    secrets.extend(
        installation
            .settings
            .postgres
            .as_ref()
            .and_then(Server::key_file),
    );
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if path.extension().is_none_or(|extension| extension != "toml") {
            secrets.push(path);
        }
    }
    for path in secrets.iter().filter(|path| path.is_file()) {
        check_closed(path, OTHERS_ACCESS)?;
    }
    check_closed(folder, OTHERS_WRITE)?;
    Ok("no secret is open to every user".into())
}

fn check_closed(path: &Path, bits: u32) -> Result<()> {
    if fs::metadata(path).is_ok_and(|metadata| metadata.permissions().mode() & bits != 0) {
        let name = files::name(path);
        fail!(
            Refused,
            "{name} is open to every user; run chmod o-rwx {name}"
        );
    }
    Ok(())
}

fn load(installation: &Installation, mut store: Store) -> Result<(Store, State)> {
    // First, as a running daemon moves both on.
    let seen = Seen::read(&installation.head_file())?;
    store.check_files()?;
    let state: Result<_> = store.read(|store, row| {
        let state = State::load(store, row)?;
        state.check_extends(store, seen)?;
        check_may_sign(row.status)?;
        Ok(state)
    });
    Ok((store, state?))
}

fn log(store: &mut Store, state: &State) -> Result<String> {
    store.check_log(&state.history, state.head)?;
    let entries = count(state.head.size, "entry");
    let statements = count(state.history.next_sequence(), "statement");
    Ok(format!("{entries}, {statements}"))
}

fn keys(custody: &Custody, store: &mut Store, state: &State, trial: bool) -> Result<String> {
    let history = &state.history;
    if !trial && has_throwaway_key(history) {
        fail!(
            Refused,
            "this store has the throwaway key from keys.example/"
        );
    }
    live_keys(custody, store, history)
}

/// Opens and tries each key that is still needed.
pub fn live_keys(custody: &Custody, store: &mut Store, history: &History) -> Result<String> {
    let stored = store.keys()?;
    let mut names = Vec::new();
    for (name, public) in history.live_keys() {
        let key = custody.open_among(&stored, public);
        key.and_then(|key| key.check())
            .or_exit(Exit::Refused, name)?;
        names.push(name);
    }
    Ok(format!("{} can sign", names.join(" and ")))
}

/// Adds a warning for each key in a token or a key service that the store does not name. Any of them may
/// be in use by a newer copy of the store, so only an operator can know that it is not.
fn custody(
    new_keys: &NewKeys,
    store: &mut Store,
    state: &State,
    warnings: &mut Vec<String>,
) -> Result<String> {
    let custody = new_keys.custody();
    for stray in custody.strays(state.history.origin(), &store.keys()?)? {
        let advice = if new_keys.is_spare(&stray.name, &state.history) {
            "it is a prepared recovery's or a spare, and the next key change takes it"
        } else if !stray.name.is_of(state.history.origin()) {
            "release 0.1.0 made it, for this registry or for another that shares the token; leave it unless you are sure"
        } else {
            "destroy it there once you are sure that no prepared recovery, replica or newer store has it"
        };
        let handle = printable(&stray.handle);
        let place = stray.place;
        warnings.push(format!(
            "{place} has {handle}, which the store does not name; {advice}"
        ));
    }
    Ok(format!("new keys are {}", custody.describe_new_keys()?))
}

fn clock(store: &mut Store, state: &State) -> Result<String> {
    let record = store.clock_record_if_usable()?.unwrap_or_default();
    let reading = Reading::take(&SystemClock, store.head()?);
    ClockGuard::new(false)
        .judge(reading, state.time, record)
        .time?;
    let wall = reading.wall;
    if let Some(warning) = clock::behind(wall, state.time) {
        fail!(Refused, "{warning}");
    }
    Ok(wall.to_string())
}
