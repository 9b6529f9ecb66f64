//! `signerd recovery prepare` and `apply`. They need no earlier private key, and no earlier seal key.

use std::{fs, path::PathBuf};

use pith_signer_core::{
    caller::LOCAL,
    history::{Action, NewKey, SignedStatement},
};
use pith_signer_files::{self as files, Readers};
use pith_signer_terminal::{
    self as terminal, Context, Exit, Result, fail,
    recovery::{describe, read_approval},
};
use serde::{Deserialize, Serialize};

use super::init::recovery_keys;
use crate::{
    authority::{
        changes::{check_past, cutoff},
        clock::{Clock, ClockGuard, MAX_STEP, SystemClock},
        draft::{Draft, endorse},
        state::{State, check_not_moved},
        witness::Seen,
    },
    cli::Prepare,
    installation::Installation,
    store::{HeadRow, Standing, Store, StoredKey},
};

/// A prepared recovery. It waits in the data folder, so that the store holds no key without a statement.
#[derive(Serialize, Deserialize)]
struct Pending {
    request: SignedStatement,
    keys: [StoredKey; 2],
}

fn pending_path(installation: &Installation) -> PathBuf {
    installation.folder.join("recovery.json")
}

fn load(store: &mut Store, row: HeadRow) -> Result<State> {
    check_not_moved(row.standing)?;
    Ok(State::load(store, row, None)?)
}

pub fn prepare(installation: &Installation, arguments: &Prepare) -> Result<()> {
    let mut store = installation.location()?.open()?;
    let _lock = installation.lock()?;
    let row = store.head()?;
    let (state, recovery) = (load(&mut store, row)?, recovery_keys(&arguments.recovery)?);
    let Some(threshold) = state.history.recovery().map(|keys| keys.threshold) else {
        fail!(
            Refused,
            "this registry was made with no recovery keys, so it cannot be recovered; only its seal key or token can sign for it"
        );
    };
    let mut guard = ClockGuard::new(arguments.accept_clock);
    let time = guard
        .read(SystemClock.wall_for(row), SystemClock.uptime(), state.time)?
        .max(state.time.next());
    check_past(arguments.since, time)?;
    let reason = arguments.reason.as_deref().unwrap_or_default();
    let cutoffs = arguments.revoke.iter().map(|key| {
        cutoff(
            &mut store,
            &state.history,
            state.head,
            key,
            reason,
            arguments.since,
        )
    });
    let cutoffs = cutoffs.collect::<Result<_, _>>()?;

    let seal = installation.seal();
    if arguments.new_seal_key && !seal.create_if_missing()? {
        fail!(
            Refused,
            "--new-seal-key writes a key file that is missing, and {} is not one; leave the option out to use it",
            files::name(seal.path())
        );
    }
    if installation.settings.pkcs11.is_none() {
        seal.read().or_exit(
            Exit::Refused,
            "the new keys cannot be sealed (if the seal key is lost, add --new-seal-key)",
        )?;
    }
    // The log's key is always replaced: it was kept with the others, and after a declared loss the old
    // one would have signed two checkpoints that conflict.
    let custody = installation.custody()?;
    let keys @ [key, log_key] = &[custody.generate()?, custody.generate()?];
    let new = NewKey {
        key_id: state.history.keys().next_id(time),
        public_key_b64: key.public,
    };
    let statement = state.history.draft(
        Action::Recover {
            key: new,
            cutoffs,
            log_key_b64: Some(log_key.public),
            recovery,
        },
        time,
        state.head,
    );
    state
        .history
        .check_action(&statement)
        .map_err(|broken_rule| format!("it {broken_rule}"))
        .or_exit(Exit::Refused, "the recovery would not be valid")?;
    let request = SignedStatement {
        signatures: vec![endorse(&statement, key.public, &custody.open(key)?)?],
        statement,
    };

    let (words, json) = (
        describe(&request.statement)?,
        format!("{:#}\n", serde_json::json!(request)),
    );
    files::create(&arguments.out, json.as_bytes(), Readers::Everyone)?;
    let pending = serde_json::json!(Pending {
        request,
        keys: keys.clone()
    });
    files::replace(
        &pending_path(installation),
        pending.to_string().as_bytes(),
        Readers::Owner,
    )?;
    terminal::print(words)?;
    let behind = Seen::read(&installation.witness())
        .ok()
        .flatten()
        .is_some_and(|seen| state.check_extends(&mut store, seen).is_err());
    if behind || row.standing == Standing::Behind {
        terminal::note(
            "warning: this store may be behind the published log. The recovery declares whatever it lacks to be lost.",
        );
    }
    terminal::note(format_args!(
        "Keep every daemon stopped. Have {threshold} of the recovery keys' holders run\n  \
         signerctl recovery sign {} --key KEY --out APPROVAL\nthen run `signerd recovery apply APPROVAL...`.",
        files::name(&arguments.out)
    ));
    Ok(())
}

pub fn apply(installation: &Installation, approvals: &[PathBuf], yes: bool) -> Result<()> {
    let (mut store, custody) = (installation.location()?.open()?, installation.custody()?);
    let _lock = installation.lock()?;
    let path = pending_path(installation);
    let text =
        files::read_text(&path).or_exit(Exit::Refused, "run `signerd recovery prepare` first")?;
    let Pending { mut request, keys } =
        serde_json::from_str(&text).or_exit(Exit::Refused, files::name(&path))?;
    let row = store.head()?;
    let state = load(&mut store, row)?;
    if request.statement.log != state.head {
        fail!(
            Refused,
            "the log has moved on since the recovery was prepared; stop every daemon and prepare it again"
        );
    }
    // Log time can never come back.
    if request
        .statement
        .time
        .since(SystemClock.wall_for(row).max(state.time))
        > MAX_STEP
    {
        fail!(
            Refused,
            "the recovery is dated {}, in the future; correct the clock, and prepare it again",
            request.statement.time
        );
    }
    for path in approvals {
        let (approval, mut holders) = (
            read_approval(path)?,
            state
                .history
                .recovery()
                .into_iter()
                .flat_map(|keys| &keys.keys_b64),
        );
        let (name, fingerprint) = (files::name(path), approval.fingerprint);
        match holders.find(|key| key.fingerprint() == fingerprint) {
            None => fail!(
                Refused,
                "{name} is by {fingerprint}, which is not one of this registry's recovery keys"
            ),
            Some(key)
                if !key.verifies(&request.statement.signed_bytes(), &approval.signature_b64) =>
            {
                fail!(
                    Refused,
                    "{name} approves another request; have the latest one signed"
                )
            }
            Some(_) if request.signatures.contains(&approval) => terminal::note(format_args!(
                "warning: {name} repeats the key {fingerprint}, which counts once."
            )),
            Some(_) => request.signatures.push(approval),
        }
    }
    let mut history = (*state.history).clone();
    history
        .push(request.clone())
        .map_err(|error| format!("it {}; get more approvals", error.broken_rule))
        .or_exit(Exit::Refused, "the recovery is not valid")?;
    keys.iter().try_for_each(|key| custody.open(key)?.check())?;
    terminal::note(describe(&request.statement)?);
    terminal::confirm("Apply it?", yes)?;

    let written = store.write(|store, _| {
        let mut draft = Draft::new(store, &custody, &state, request.statement.time);
        keys.into_iter().for_each(|key| draft.add_key(key));
        draft.add_statement(request, LOCAL)?;
        let written = draft.write()?;
        store.set_standing(Standing::Live).map(|()| written)
    })?;
    written.map_or(Ok(()), |written| {
        written.state.seen().save(&installation.witness())
    })?;
    files::written(&path, fs::remove_file(&path))?;
    let key = history.active();
    terminal::print(format_args!(
        "active key   {}\nfingerprint  {}\npin          {}",
        key.id,
        key.fingerprint(),
        history.pin()
    ))
}
