//! Operators' changes to the keys. Each names the length of the history that it expects.

use std::ops::Range;

use pith_signer_core::{
    digest::Digest,
    history::{Action, Cutoff, History, Key, Status, check_reason},
    key_id::KeyId,
    log::Head,
    public_key::Fingerprint,
    text::excerpt,
    time::Time,
};

use super::{
    draft::Draft,
    rollover::{Policy, When},
};
use crate::{
    refusal::{Reason, Refusal, refuse},
    store::Store,
};

pub struct Rotate {
    pub when: When,
    pub force: bool,
    pub dry_run: bool,
}

pub struct Rotated {
    pub key: Key,
    pub next_id: KeyId,
    pub rotates_at: Time,
    /// The next key and the new pin, unless it was a dry run.
    pub done: Option<(Fingerprint, Digest)>,
}

pub struct Revoke {
    pub key: String,
    pub reason: String,
    pub since: Option<Time>,
    pub dry_run: bool,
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

impl Draft<'_> {
    pub fn expect_sequence(&self, expected: u64) -> Result<(), Refusal> {
        if self.history.next_sequence() != expected {
            refuse!(
                HistoryChanged,
                "the key history has changed meanwhile, perhaps by this very request: its length is {}, not {expected}; \
                 look at `signerctl key list` before you try again",
                self.history.next_sequence()
            );
        }
        Ok(())
    }

    pub fn rotate(
        &mut self,
        policy: Policy,
        request: Rotate,
        caller: &str,
    ) -> Result<Rotated, Refusal> {
        if let Some((next, at)) = self.history.next().zip(self.history.active().rotates_at) {
            refuse!(
                ChangeRefused,
                "a rollover to {} is already set for {at}; call it off first with `signerctl key cancel`",
                next.id
            );
        }
        let rotates_at = policy.rotates_at(request.when, request.force, self.time)?;
        let (key, next_id) = (
            self.history.active().clone(),
            self.history.keys().next_id(rotates_at),
        );
        match request.when {
            _ if request.dry_run => {}
            When::Now => self.rotate_now(caller)?,
            When::At(_) | When::In(_) => self.schedule(rotates_at, caller)?,
        }
        let done = self
            .history
            .keys()
            .by_id(next_id.as_str())
            .map(|next| (next.fingerprint(), self.history.pin()));
        Ok(Rotated {
            key,
            next_id,
            rotates_at,
            done,
        })
    }

    pub fn call_off(&mut self, caller: &str) -> Result<(KeyId, Digest), Refusal> {
        let cancelled = self.cancel(caller)?.ok_or_else(|| {
            Reason::ChangeRefused.because("no rollover is pending, so there is none to cancel")
        })?;
        Ok((cancelled, self.history.pin()))
    }

    /// The active key is cancel, schedule, activate and revoke in this one commit. The pending key
    /// goes too, since it was kept beside the one that leaked.
    pub fn revoke(&mut self, request: Revoke, caller: &str) -> Result<Revoked, Refusal> {
        check_past(request.since, self.time)?;
        let (history, head) = (self.history.clone(), self.head());
        let cutoff = cutoff(
            self.store,
            &history,
            head,
            &request.key,
            &request.reason,
            request.since,
        )?;
        let key = find_key(&history, &request.key)?;
        if let Some(old) = key
            .cutoff
            .as_ref()
            .filter(|old| old.log.size <= cutoff.log.size)
        {
            refuse!(
                ChangeRefused,
                "{} is already revoked, at log size {}; an earlier --since moves that back, and only a recovery can loosen it",
                key.id,
                old.log.size
            );
        }
        let end = key.honoured().end.min(head.size);
        let split = cutoff.log.size.clamp(key.run.start.min(end), end);
        let is_active = key.status == Status::Active;
        let mut revoked = Revoked {
            cutoff_size: cutoff.log.size,
            kept: signatures_in(&history, key.run.start..split),
            lost: signatures_in(&history, split..end),
            never_adopted: key.imported && self.store.head()?.adopted == 0,
            new_key: is_active.then(|| history.keys().next_id(self.time.next())),
            cancelled: history
                .next()
                .filter(|_| is_active)
                .map(|next| next.id.clone()),
            pin: None,
        };
        if !request.dry_run {
            if is_active {
                self.cancel(caller)?;
                self.rotate_now(caller)?;
            }
            self.activate_if_due()?;
            self.state_as_active(Action::Revoke { cutoff }, caller)?;
            revoked.pin = Some(self.history.pin());
        }
        Ok(revoked)
    }
}

/// A wrong date or zone would otherwise leave a misuse valid.
pub fn check_past(since: Option<Time>, now: Time) -> Result<(), Refusal> {
    match since.filter(|since| *since > now) {
        Some(since) => refuse!(
            InvalidRequest,
            "--since is {since}, in the future; it is now {now}, so check the date and the zone"
        ),
        None => Ok(()),
    }
}

pub fn find_key<'a>(history: &'a History, name: &str) -> Result<&'a Key, Refusal> {
    history.keys().named(name).ok_or_else(|| {
        Reason::InvalidRequest.because(format_args!(
            "there is no key {}; see `signerctl key list`",
            excerpt(name)
        ))
    })
}

/// The cut-off that keeps what the log under `head` holds from before `since`, or else all of it.
pub fn cutoff(
    store: &mut Store,
    history: &History,
    head: Head,
    key: &str,
    reason: &str,
    since: Option<Time>,
) -> Result<Cutoff, Refusal> {
    check_reason(reason.trim()).map_err(|rule| Reason::InvalidRequest.because(rule))?;
    let key = find_key(history, key)?;
    if !key.became_active() {
        refuse!(
            ChangeRefused,
            "{} is {} and has never signed; `signerctl key cancel` is how to drop a next key",
            key.id,
            key.status
        );
    }
    let size = since.map_or(Ok(head.size), |since| store.first_since(since, head.size))?;
    Ok(Cutoff {
        key_id: key.id.clone(),
        log: store.reader(head.size).tree(size)?.head(),
        reason: reason.trim().into(),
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
