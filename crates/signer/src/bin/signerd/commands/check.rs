//! `signerd check`: everything that `serve` would trip over, and more, with nothing changed.

use std::{fmt::Display, fs, os::unix::fs::PermissionsExt, path::Path};

use pith_signer::{
    installation::Installation,
    ledger::{
        Seen, State, StrayMarkers, check_may_sign,
        clock::{self, ClockGuard, Reading, SystemClock},
        rollover::Policy,
    },
    precautions::{self, Intent, Precaution},
    publish::Contacts,
    store::{Server, Store},
    tls::ServerTls,
};
use pith_signer_core::{history::History, text::count};
use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Context, Exit};

use super::{init::has_throwaway_key, move_store};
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
    let mut store = open(installation);
    let trial = match &mut store {
        Ok(store) => store.is_trial().unwrap_or(false),
        Err(_) => false,
    };
    report("settings", settings(installation, trial))?;
    report("permissions", permissions(installation))?;
    match store.and_then(|store| load(installation, store)) {
        Err(failure) => report("store", Err(failure))?,
        Ok((mut store, state)) => {
            report("store", log(&mut store, &state))?;
            report("keys", keys(installation, &mut store, &state, trial))?;
            report("clock", clock(&mut store, &state))?;
            warn(installation, &mut store, &state, trial)?;
        }
    }
    if failures > 0 {
        fail!(Refused, "{} failed", count(failures, "check"));
    }
    Ok(())
}

/// These do not fail the check.
fn warn(installation: &Installation, store: &mut Store, state: &State, trial: bool) -> Result<()> {
    let history = &state.history;
    let print = |what: &str, warning: &dyn Display| {
        terminal::print(format_args!("warning {what:12} {warning}"))
    };
    // A store that cannot be read has failed above.
    let outstanding = precautions::outstanding(store, history, Intent::of(&installation.settings));
    for precaution in outstanding.unwrap_or_default() {
        match precaution {
            Precaution::Adopt(_) => print("adoption", &precaution)?,
            Precaution::BackUp(_) => print("backup", &precaution)?,
        }
    }
    if StrayMarkers::find(store, state).is_ok_and(|found| found != StrayMarkers::None) {
        let warning = "the log marks a list that the store lacks, as release 0.1.0 can leave it, so audits are undecided; make again with `signerctl log retract` any retraction that is missing, or else retract the marker";
        print("retractions", &warning)?;
    }
    if !trial && history.recovery().is_none() {
        let warning = "there are no recovery keys, and none can be added: a lost seal key or token, or a thief who rotates, ends this registry's key history; guard the backups";
        print("recovery", &warning)?;
    }
    Ok(())
}

fn open(installation: &Installation) -> Result<Store> {
    move_store::check_not_needed(installation)?;
    Ok(installation.location()?.open()?)
}

fn settings(installation: &Installation, trial: bool) -> Result<String> {
    let settings = &installation.settings;
    Policy::new(settings, trial).map_err(|error| Exit::Usage.because(error))?;
    ServerTls::load(settings)?;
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
    secrets.push(installation.seal().path().into());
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

fn keys(
    installation: &Installation,
    store: &mut Store,
    state: &State,
    trial: bool,
) -> Result<String> {
    let history = &state.history;
    if !trial && has_throwaway_key(history) {
        fail!(
            Refused,
            "this store has the throwaway key from keys.example/"
        );
    }
    live_keys(installation, store, history)
}

/// Opens and tries each key that is still needed.
pub fn live_keys(
    installation: &Installation,
    store: &mut Store,
    history: &History,
) -> Result<String> {
    let custody = installation.custody()?;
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
