//! `signerd check`: everything that `serve` would trip over, and more, with nothing changed.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use pith_signer_core::{
    log::{TILE_WIDTH, TileKind, Tree},
    log_rules::Auditor,
    time::Time,
};
use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Context, Exit, Result, fail};

use super::init::has_throwaway_key;
use crate::{
    authority::{
        clock::{Clock, ClockGuard, SystemClock},
        draft::open_key,
        rollover::Policy,
        state::{State, check_standing},
        witness::Seen,
    },
    installation::Installation,
    store::{Store, damaged},
    tls::ServerTls,
};

pub fn run(installation: &Installation) -> Result<()> {
    let mut failures = 0;
    let mut report = |what: &str, outcome: Result<String>| {
        failures += u64::from(outcome.is_err());
        match outcome {
            Ok(found) => terminal::print(format_args!("ok      {what:12} {found}")),
            Err(failure) => terminal::print(format_args!("FAILED  {what:12} {failure}")),
        }
    };
    let mut store = installation
        .location()
        .and_then(|location| Ok(location.open()?));
    let trial = store
        .as_mut()
        .is_ok_and(|store| store.is_trial() == Ok(true));
    report("settings", settings(installation, trial))?;
    report("permissions", permissions(installation))?;
    match store.and_then(|mut store| load(installation, &mut store).map(|state| (store, state))) {
        Err(failure) => report("store", Err(failure))?,
        Ok((mut store, state)) => {
            report("store", log(&mut store, &state))?;
            report("keys", keys(installation, &mut store, &state, trial))?;
            report("clock", clock(&mut store, &state))?;
        }
    }
    if failures > 0 {
        fail!(
            Refused,
            "{} failed",
            pith_signer_core::text::count(failures, "check")
        );
    }
    Ok(())
}

fn settings(installation: &Installation, trial: bool) -> Result<String> {
    let settings = &installation.settings;
    Policy::new(settings, trial).map_err(|why| Exit::Usage.because(why))?;
    settings.grpc.as_ref().map(ServerTls::load).transpose()?;
    Ok(pith_signer_core::text::count(
        settings.callers.len() as u64,
        "caller",
    ))
}

fn permissions(installation: &Installation) -> Result<String> {
    let seal = installation.seal();
    let secrets = installation.settings.secret_files().map(AsRef::as_ref);
    let inside = fs::read_dir(&installation.folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let inside: Vec<_> = inside
        .filter(|path| path.extension().is_none_or(|extension| extension != "toml"))
        .collect();
    // A group may have access: that is how systemd and Kubernetes hand out secrets and volumes.
    let has_bits = |path: &Path, bits: u32| {
        fs::metadata(path).is_ok_and(|metadata| metadata.permissions().mode() & bits != 0)
    };
    let open = secrets
        .chain([seal.path()])
        .chain(inside.iter().map(AsRef::as_ref))
        .find(|path| path.is_file() && has_bits(path, 0o007));
    match open.or(Some(&*installation.folder).filter(|folder| has_bits(folder, 0o002))) {
        Some(path) => fail!(
            Refused,
            "{0} is open to every user; run chmod o-rwx {0}",
            files::name(path)
        ),
        None => Ok("no secret is open to every user".into()),
    }
}

fn load(installation: &Installation, store: &mut Store) -> Result<State> {
    // First, as a running daemon moves both on.
    let seen = Seen::read(&installation.witness())?;
    store.check_files()?;
    store.read(|store, row| {
        let state = State::load(store, row, None)?;
        seen.map_or(Ok(()), |seen| state.check_extends(store, seen))?;
        check_standing(row.standing)?;
        Ok(state)
    })
}

/// Every hash and every rule. Verifying each signature too is the work of `signerctl log audit`.
fn log(store: &mut Store, state: &State) -> Result<String> {
    let (size, mut auditor) = (
        state.head.size,
        Auditor::new(&state.history, Tree::default(), Time::EPOCH),
    );
    for start in (0..size).step_by(64 * TILE_WIDTH as usize) {
        let mut nodes = Vec::new();
        for entry in store.entries(start..size.min(start + 64 * TILE_WIDTH))? {
            auditor
                .push(&entry, |node| nodes.push(node))
                .map_err(damaged)?;
        }
        for node in nodes {
            let tile = TileKind::Hashes { level: node.level }.holding(node.index, size);
            if store.hashes(tile)?[(node.index % TILE_WIDTH) as usize] != node.hash {
                return Err(
                    damaged(format_args!("{tile} does not match the entries below it")).into(),
                );
            }
        }
    }
    auditor.finish(state.head).map_err(damaged)?;
    Ok(format!(
        "{}, {}",
        pith_signer_core::text::count(size, "entry"),
        pith_signer_core::text::count(state.history.next_sequence(), "statement")
    ))
}

fn keys(
    installation: &Installation,
    store: &mut Store,
    state: &State,
    trial: bool,
) -> Result<String> {
    let (history, custody) = (&state.history, installation.custody()?);
    if !trial && has_throwaway_key(history) {
        fail!(
            Refused,
            "this store has the throwaway key from keys.example/"
        );
    }
    let mut names = Vec::new();
    let live = history
        .keys()
        .iter()
        .filter(|key| !key.is_spent())
        .map(|key| (key.id.to_string(), key.public));
    for (name, public) in live.chain([("the log's key".into(), history.log_key())]) {
        open_key(store, &custody, public)
            .and_then(|key| key.check())
            .or_exit(Exit::Refused, &name)?;
        names.push(name);
    }
    Ok(format!("{} can sign", names.join(" and ")))
}

fn clock(store: &mut Store, state: &State) -> Result<String> {
    let wall = SystemClock.wall_for(store.head()?);
    ClockGuard::new(false).read(wall, SystemClock.uptime(), state.time)?;
    crate::authority::clock::behind(wall, state.time).map_or(Ok(wall.to_string()), |warning| {
        Err(Exit::Refused.because(warning))
    })
}
