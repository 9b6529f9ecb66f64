//! `signerd recovery prepare` and `apply`: the files and the questions around a recovery.

use std::{fs, path::PathBuf};

use pith_signer::{
    installation::Installation,
    ledger::{
        LedgerError, Offline, Seen, StrayMarkers,
        clock::SystemClock,
        recovery::{Pending, Plan, Request},
    },
    store::StoreStatus,
};
use pith_signer_core::{log::verifier_key, origin::Origin, public_key::PublicKey, text::count};
use pith_signer_files::{self as files, Readers};
use pith_signer_terminal::{
    self as terminal, Context, Exit,
    recovery::{describe, read_approval},
};

use super::init::recovery_keys;
use crate::{
    cli::Prepare,
    error::{Result, fail},
};

pub fn prepare(installation: &Installation, arguments: &Prepare) -> Result<()> {
    let store = installation.location()?.open()?;
    let _lock = installation.lock()?;
    let mut ledger = Offline::open(store, installation.head_file())?;
    let request = Request {
        revoke: &arguments.revoke,
        reason: arguments.reason.as_deref().unwrap_or_default(),
        since: arguments.since,
        recovery_keys: recovery_keys(&arguments.recovery)?,
        accept_clock: arguments.accept_clock,
        keep_log_key: arguments.keep_log_key,
        unretract_since: arguments.unretract_since,
    };
    let Some(threshold) = ledger.state().history.recovery().map(|keys| keys.threshold) else {
        fail!(
            Refused,
            "this registry was made with no recovery keys, so it cannot be recovered; only its seal key or token can sign for it"
        );
    };
    if arguments.keep_log_key {
        check_log_key_may_stay(installation, &mut ledger)?;
    }
    let plan = Plan::new(&mut ledger, request, &SystemClock)?;
    prepare_seal(installation, arguments.new_seal_key)?;
    let pending = plan.make_keys(ledger.state(), &installation.new_keys()?)?;

    let words = describe(&pending.request.statement)?;
    let request = format!("{:#}\n", serde_json::json!(pending.request));
    files::create(&arguments.out, request.as_bytes(), Readers::Everyone)?;
    let new_log_key = pending.new_log_key();
    let saved = serde_json::json!(pending).to_string();
    let pending_path = installation.pending_recovery();
    files::replace(&pending_path, saved.as_bytes(), Readers::Owner)?;
    let request_name = if files::is_stdout(&arguments.out) {
        terminal::note(words);
        "REQUEST".into()
    } else {
        terminal::print(words)?;
        files::name(&arguments.out)
    };
    note_retractions(&pending, &mut ledger)?;
    if may_be_behind(&mut ledger) {
        terminal::note(
            "warning: this store may be behind the published log. The recovery declares whatever it lacks to be lost.",
        );
    }
    terminal::note(format_args!(
        "Whatever it is for, this recovery replaces the signing key {}{}. Auditors must fetch the key document again, and a backup is needed afterwards.",
        ledger.state().history.active().id,
        if new_log_key.is_some() {
            " and the log's key"
        } else {
            ""
        }
    ));
    if let Some(key) = new_log_key {
        note_witnesses(ledger.state().history.origin(), key);
    }
    terminal::note(format_args!(
        "Keep every daemon stopped. Have {threshold} of the recovery keys' holders run\n  \
         signerctl recovery sign {request_name} --key KEY --out APPROVAL\n\
         then run `signerd recovery apply APPROVAL...`."
    ));
    Ok(())
}

/// A key that has signed a checkpoint of lost entries must not sign one of their replacements.
fn check_log_key_may_stay(installation: &Installation, ledger: &mut Offline) -> Result<()> {
    let remembers = matches!(Seen::read(&installation.head_file()), Ok(Some(_)));
    if !remembers || may_be_behind(ledger) {
        fail!(
            Refused,
            "entries may have been lost, so the log's key cannot be kept; catch up with `signerd restore --log MIRROR` first, or leave out --keep-log-key"
        );
    }
    let stored = ledger.store().keys()?;
    let key = installation
        .custody()?
        .open_among(&stored, ledger.state().history.log_key());
    key.and_then(|key| key.check()).or_exit(
        Exit::Refused,
        "the log's key cannot sign, so leave out --keep-log-key",
    )?;
    Ok(())
}

fn note_retractions(pending: &Pending, ledger: &mut Offline) -> Result<()> {
    let (dropped, _) = pending.sort_retractions(&ledger.state().history);
    let signatures: usize = dropped.iter().map(|group| group.digests.len()).sum();
    if signatures > 0 {
        terminal::note(format_args!(
            "It also takes back the retraction of {}. The request cannot show that, so tell the holders.",
            count(signatures as u64, "signature")
        ));
    }
    if ledger.stray_markers()? == StrayMarkers::ListMissing {
        terminal::note(
            "warning: the log marks retractions that this store lacks, and the recovery loses them. Catch up with `signerd restore --log MIRROR` first, or retract them again afterwards.",
        );
    }
    Ok(())
}

fn note_witnesses(origin: &Origin, log_key: PublicKey) {
    terminal::note(format_args!(
        "If the log has witnesses, they stop cosigning until their operators add the log's new key:\n  {}\n\
         `signerctl log watch` follows it by itself. If entries that they cosigned are lost, they stop for good.\n\
         If the log's key has not leaked and nothing is lost, --keep-log-key spares them that.",
        verifier_key(origin, log_key)
    ));
}

fn prepare_seal(installation: &Installation, new_seal_key: bool) -> Result<()> {
    let seal = installation.seal();
    if new_seal_key && !seal.create_if_missing()? {
        fail!(
            Refused,
            "--new-seal-key writes a key file that is missing, and {seal} is not one; leave the option out to use it"
        );
    }
    if installation.seals_new_keys() {
        seal.read(&installation.settings).or_exit(
            Exit::Refused,
            "the new keys cannot be sealed (if the seal key is lost, add --new-seal-key)",
        )?;
    }
    Ok(())
}

/// A `head` file that cannot be read says nothing, and the recovery replaces it.
fn may_be_behind(ledger: &mut Offline) -> bool {
    match ledger.check_extends_head_file() {
        Ok(()) | Err(LedgerError::HeadFile(_)) => ledger.opened_at().status == StoreStatus::Behind,
        Err(_) => true,
    }
}

pub fn apply(installation: &Installation, approvals: &[PathBuf], yes: bool) -> Result<()> {
    let store = installation.location()?.open()?;
    let new_keys = installation.new_keys()?;
    let _lock = installation.lock()?;
    let path = installation.pending_recovery();
    let text =
        files::read_text(&path).or_exit(Exit::Refused, "run `signerd recovery prepare` first")?;
    let mut pending: Pending =
        serde_json::from_str(&text).or_exit(Exit::Refused, files::name(&path))?;
    let mut ledger = Offline::open(store, installation.head_file())?;
    pending.check_current(&ledger, &SystemClock)?;
    if pending.new_log_key().is_none() {
        check_log_key_may_stay(installation, &mut ledger)?;
    }
    for path in approvals {
        let name = files::name(path);
        let approval = read_approval(path)?;
        let fingerprint = approval.fingerprint;
        match pending.approve(ledger.state(), approval) {
            Ok(true) => {}
            Ok(false) => terminal::note(format_args!(
                "warning: {name} repeats the key {fingerprint}, which counts once."
            )),
            Err(error) => fail!(Refused, "{name} {error}"),
        }
    }
    let approved = pending.approved(&mut ledger, new_keys.custody())?;
    terminal::note(describe(&pending.request.statement)?);
    note_retractions(&pending, &mut ledger)?;
    terminal::confirm("Apply it?", yes)?;

    approved.apply(&mut ledger)?;
    files::written(&path, fs::remove_file(&path))?;
    let history = &ledger.state().history;
    new_keys.forget_used(history)?;
    terminal::print(format_args!(
        "active key   {}\nfingerprint  {}\npin          {}",
        history.active().id,
        history.active().fingerprint(),
        history.pin()
    ))?;
    Ok(())
}
