//! Operators' changes to the keys.

use std::ops::Range;

use pith_signer_core::{
    digest::Digest,
    history::{Action, Cutoff, History, Key, Status, check_reason},
    key_id::KeyId,
    log::Head,
    public_key::Fingerprint,
    time::Time,
};

use super::{
    commit::Commit,
    error::{ChangeError, Result},
    rollover::{Policy, When},
};
use crate::store::{Store, StoredKey};

/// Whether a change is made, and with what.
pub enum Mode {
    DryRun,
    /// With the key that is to take over, if the dry run has shown that one does.
    Commit(Option<StoredKey>),
}

#[derive(Clone)]
pub struct Rotate {
    pub when: When,
    pub force: bool,
}

pub struct Rotated {
    pub key: Key,
    pub next_id: KeyId,
    pub rotates_at: Time,
    pub never_adopted: bool,
    /// `None` in a dry run, as is the pin.
    pub next_fingerprint: Option<Fingerprint>,
    pub pin: Option<Digest>,
}

#[derive(Clone)]
pub struct Revoke {
    pub key: String,
    pub reason: String,
    pub since: Option<Time>,
}

pub struct Revoked {
    pub cutoff_size: u64,
    pub kept: u64,
    pub lost: u64,
    pub never_adopted: bool,
    pub new_key: Option<KeyId>,
    pub cancelled: Option<KeyId>,
    pub pin: Option<Digest>,
}

pub struct Cancelled {
    pub key_id: KeyId,
    pub pin: Digest,
}

pub fn rotate(
    commit: &mut Commit,
    policy: Policy,
    request: Rotate,
    mode: Mode,
    caller: &str,
) -> Result<Rotated> {
    let key = commit.history().active().clone();
    if let Some((next, rotates_at)) = commit.history().next().zip(key.rotates_at) {
        let key_id = next.id.clone();
        return Err(ChangeError::AlreadyPending { key_id, rotates_at }.into());
    }
    let rotates_at = policy.rotates_at(request.when, request.force, commit.time)?;
    let next_id = commit.history().keys().next_id(rotates_at);
    if let Mode::Commit(new_key) = mode {
        let new_key = new_key.ok_or(ChangeError::NoNewKey)?;
        match request.when {
            When::Now => commit.rotate_now(new_key, caller)?,
            When::At(_) | When::In(_) => commit.schedule(new_key, rotates_at, caller)?,
        }
    }
    let never_adopted = key.imported && commit.store.head()?.adopted == 0;
    let history = commit.history();
    let next = history.keys().by_id(next_id.as_str());
    Ok(Rotated {
        key,
        next_id,
        rotates_at,
        never_adopted,
        next_fingerprint: next.map(Key::fingerprint),
        pin: next.map(|_| history.pin()),
    })
}

pub fn cancel(commit: &mut Commit, caller: &str) -> Result<Cancelled> {
    Ok(Cancelled {
        key_id: commit.cancel(caller)?.ok_or(ChangeError::NonePending)?,
        pin: commit.history().pin(),
    })
}

/// The active key is cancel, schedule, activate and revoke in this one commit. The pending key goes
/// too, since it was kept beside the one that leaked.
pub fn revoke(commit: &mut Commit, request: Revoke, mode: Mode, caller: &str) -> Result<Revoked> {
    check_past(request.since, commit.time)?;
    let history = commit.history().clone();
    let head = commit.draft.head();
    let reason = valid_reason(&request.reason)?;
    let key = find_key(&history, &request.key)?;
    let cutoff = cutoff(commit.store, head, key, reason, request.since)?;
    if let Some(old) = &key.cutoff
        && old.log.size <= cutoff.log.size
    {
        let key_id = key.id.clone();
        let size = old.log.size;
        return Err(ChangeError::AlreadyRevoked { key_id, size }.into());
    }
    let end = key.honoured().end.min(head.size);
    let split = cutoff.log.size.clamp(key.run.start.min(end), end);
    let is_active = key.status == Status::Active;
    let pending = history.next().filter(|_| is_active);
    let mut revoked = Revoked {
        cutoff_size: cutoff.log.size,
        kept: signatures_in(&history, key.run.start..split),
        lost: signatures_in(&history, split..end),
        never_adopted: key.imported && commit.store.head()?.adopted == 0,
        new_key: is_active.then(|| history.keys().next_id(commit.time.next())),
        cancelled: pending.map(|next| next.id.clone()),
        pin: None,
    };
    if let Mode::Commit(new_key) = mode {
        if is_active {
            commit.cancel(caller)?;
            commit.rotate_now(new_key.ok_or(ChangeError::NoNewKey)?, caller)?;
        }
        commit.activate_if_due()?;
        commit.state_as_active(Action::Revoke { cutoff }, caller)?;
        revoked.pin = Some(commit.history().pin());
    }
    Ok(revoked)
}

pub fn find_key<'a>(history: &'a History, name: &str) -> Result<&'a Key, ChangeError> {
    let key = history.keys().named(name);
    key.ok_or_else(|| ChangeError::NoSuchKey { name: name.into() })
}

/// A wrong date or zone would otherwise leave a misuse valid.
pub(super) fn check_past(since: Option<Time>, now: Time) -> Result<(), ChangeError> {
    match since {
        Some(since) if since > now => Err(ChangeError::SinceInFuture { since, now }),
        _ => Ok(()),
    }
}

pub(super) fn valid_reason(reason: &str) -> Result<&str, ChangeError> {
    let reason = reason.trim();
    check_reason(reason).map_err(ChangeError::BadReason)?;
    Ok(reason)
}

/// The cut-off that keeps what the log under `head` holds from before `since`, or else all of it.
pub(super) fn cutoff(
    store: &mut Store,
    head: Head,
    key: &Key,
    reason: &str,
    since: Option<Time>,
) -> Result<Cutoff> {
    let key_id = key.id.clone();
    if !key.became_active() {
        let status = key.status;
        return Err(ChangeError::NeverSigned { key_id, status }.into());
    }
    let size = match since {
        Some(since) => store.first_since(since, head.size)?,
        None => head.size,
    };
    Ok(Cutoff {
        key_id,
        log: store.reader(head.size).tree(size)?.head(),
        reason: reason.into(),
    })
}

fn signatures_in(history: &History, span: Range<u64>) -> u64 {
    let statements = history
        .statements()
        .iter()
        .filter(|signed| span.contains(&signed.statement.log.size))
        .count();
    span.end.saturating_sub(span.start) - statements as u64
}
