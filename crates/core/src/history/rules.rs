//! When a statement is valid, and what it changes. The daemon and every verifier share these rules.

use super::{
    Action, BrokenRule, Cutoff, History, Key, KeyRing, NewKey, RecoveryKeys, SignedStatement,
    Statement, Status, check_reason,
};
use crate::{log::Head, public_key::PublicKey, time::Time};

impl History {
    pub(super) fn start(signed: SignedStatement) -> Result<Self, BrokenRule> {
        let statement = &signed.statement;
        check_sequence(statement, 0)?;
        let Action::Create {
            key,
            imported,
            log_key_b64,
            recovery,
        } = &statement.action
        else {
            return Err(BrokenRule::NoCreate);
        };
        check_signatures(&signed, &[key.public_key_b64], None)?;
        rule(
            statement.previous.is_none() && statement.log == Head::empty(),
            "nothing comes before `create`",
        )?;
        let mut history = Self {
            statements: Vec::new(),
            keys: KeyRing::default(),
            log_keys: Vec::new(),
            recovery: None,
            retractions: None,
        };
        history.check_fresh(key, Some(*log_key_b64), recovery.as_ref())?;

        let start = (!imported).then_some(statement.time);
        history.keys.0.push(Key {
            imported: *imported,
            ..Key::scheduled(key, start)
        });
        history.hand_over(statement);
        history.log_keys.push(*log_key_b64);
        history.recovery = recovery.clone();
        history.statements.push(signed);
        Ok(history)
    }

    pub(super) fn extend(&mut self, signed: SignedStatement) -> Result<(), BrokenRule> {
        let statement = &signed.statement;
        let last = self.last();
        check_sequence(statement, self.next_sequence())?;
        let active = self.active().public;
        match &statement.action {
            Action::Create { .. } => return Err(BrokenRule::Rule("`create` comes only once")),
            Action::Schedule { key, .. } => {
                check_signatures(&signed, &[active, key.public_key_b64], None)?
            }
            Action::Cancel { .. } | Action::Revoke { .. } => {
                check_signatures(&signed, &[active], None)?
            }
            Action::Activate { .. } => {
                let next = self
                    .next()
                    .ok_or(BrokenRule::Rule("no rollover is pending"))?;
                check_signatures(&signed, &[next.public], None)?;
            }
            Action::Recover { key, .. } => {
                let quorum = self
                    .recovery()
                    .ok_or(BrokenRule::Rule("there are no recovery keys"))?;
                check_signatures(&signed, &[key.public_key_b64], Some(quorum))?;
            }
        }
        if statement.previous != Some(self.pin()) {
            return Err(BrokenRule::Chain);
        }
        if statement.origin != last.origin {
            return Err(BrokenRule::Origin);
        }
        if statement.time < last.time || statement.log.size <= last.log.size {
            return Err(BrokenRule::Backwards);
        }
        self.check_action(statement)?;
        self.apply(statement);
        self.statements.push(signed);
        Ok(())
    }

    /// Whether the keys' state allows a statement's action. Signatures play no part.
    pub fn check_action(&self, statement: &Statement) -> Result<(), BrokenRule> {
        let due = self.due(statement.time).is_some();
        match &statement.action {
            Action::Create { .. } => Err(BrokenRule::Rule("`create` comes only once")),
            Action::Schedule { key, rotates_at } => {
                rule(self.next().is_none(), "a rollover is already pending")?;
                rule(
                    *rotates_at > statement.time,
                    "rotates_at must be later than the statement",
                )?;
                self.check_fresh(key, None, None)
            }
            Action::Cancel { key_id } | Action::Activate { key_id } => {
                if self.next().is_none_or(|next| next.id != *key_id) {
                    return Err(BrokenRule::WrongKey(key_id.clone(), "the next key"));
                }
                rule(
                    due || matches!(statement.action, Action::Cancel { .. }),
                    "`activate` is before rotates_at",
                )
            }
            Action::Revoke { cutoff } => {
                rule(!due, "the active key's window had ended")?;
                let key = self.check_cutoff(cutoff, statement)?;
                if key.status == Status::Active {
                    return Err(BrokenRule::WrongKey(key.id.clone(), "a retired key"));
                }
                let tighter = key
                    .cutoff
                    .as_ref()
                    .is_none_or(|old| cutoff.log.size < old.log.size);
                rule(
                    tighter,
                    "a second revocation must move the cut-off back; only `recover` can loosen it",
                )
            }
            Action::Recover {
                key,
                cutoffs,
                log_key_b64,
                recovery,
            } => {
                rule(
                    statement.time > self.last().time,
                    "`recover` must be later than the statement before it",
                )?;
                for (position, cutoff) in cutoffs.iter().enumerate() {
                    self.check_cutoff(cutoff, statement)?;
                    rule(
                        cutoffs[..position]
                            .iter()
                            .all(|other| other.key_id != cutoff.key_id),
                        "a key has two cut-offs",
                    )?;
                }
                self.check_fresh(key, *log_key_b64, recovery.as_ref())
            }
        }
    }

    fn check_cutoff(&self, cutoff: &Cutoff, statement: &Statement) -> Result<&Key, BrokenRule> {
        check_reason(&cutoff.reason).map_err(BrokenRule::Rule)?;
        let within = cutoff.log.size < statement.log.size || cutoff.log == statement.log;
        rule(within, "a cut-off must be within the log")?;
        let key = self
            .keys
            .by_id(cutoff.key_id.as_str())
            .filter(|key| key.became_active());
        key.ok_or_else(|| BrokenRule::WrongKey(cutoff.key_id.clone(), "a key that was ever active"))
    }

    /// A key has one role, once. Only a recovery key may be carried into a new set.
    fn check_fresh(
        &self,
        key: &NewKey,
        log_key: Option<PublicKey>,
        recovery: Option<&RecoveryKeys>,
    ) -> Result<(), BrokenRule> {
        if let Some(RecoveryKeys {
            threshold,
            keys_b64,
        }) = recovery
        {
            let sound = (1..=keys_b64.len()).contains(threshold) && keys_b64.len() <= 16;
            rule(
                sound,
                "there are 1 to 16 recovery keys, and the threshold is from 1 to their number",
            )?;
        }
        let mut new = vec![key.public_key_b64];
        new.extend(log_key);
        let is_recovery_key = |public| {
            self.recovery()
                .is_some_and(|old| old.keys_b64.contains(public))
        };
        let mut reused =
            self.keys.by_id(key.key_id.as_str()).is_some() || new.iter().any(is_recovery_key);
        new.extend(recovery.iter().flat_map(|recovery| &recovery.keys_b64));
        for (position, public) in new.iter().enumerate() {
            reused |= new[..position].contains(public)
                || self.log_keys.contains(public)
                || self.keys.by_fingerprint(public.fingerprint()).is_some();
        }
        if reused {
            Err(BrokenRule::Reused)
        } else {
            Ok(())
        }
    }

    fn apply(&mut self, statement: &Statement) {
        match &statement.action {
            Action::Create { .. } | Action::Revoke { .. } => {}
            Action::Schedule { key, rotates_at } => self.schedule(key, *rotates_at),
            Action::Cancel { .. } => self.cancel(),
            Action::Activate { .. } => self.hand_over(statement),
            Action::Recover {
                key,
                log_key_b64,
                recovery,
                ..
            } => {
                self.cancel();
                self.schedule(key, statement.time);
                self.hand_over(statement);
                self.log_keys.extend(log_key_b64);
                self.recovery = recovery.clone().or(self.recovery.take());
            }
        }
        for cutoff in statement.action.cutoffs() {
            for key in self.keys.0.iter_mut().filter(|key| key.id == cutoff.key_id) {
                key.status = Status::Revoked;
                key.cutoff = Some(cutoff.clone());
            }
        }
    }

    fn change(&mut self, status: Status, change: impl FnOnce(&mut Key)) {
        if let Some(key) = self.keys.0.iter_mut().rfind(|key| key.status == status) {
            change(key);
        }
    }

    fn schedule(&mut self, key: &NewKey, rotates_at: Time) {
        self.change(Status::Active, |active| {
            active.rotates_at = Some(rotates_at)
        });
        self.keys.0.push(Key::scheduled(key, Some(rotates_at)));
    }

    fn cancel(&mut self) {
        self.change(Status::Active, |active| active.rotates_at = None);
        self.change(Status::Next, |next| {
            next.status = Status::Cancelled;
            next.activates_at = None;
        });
    }

    fn hand_over(&mut self, statement: &Statement) {
        let index = statement.log.size;
        self.change(Status::Active, |old| {
            old.status = Status::Retired;
            old.run.end = index;
        });
        self.change(Status::Next, |new| {
            new.status = Status::Active;
            new.took_over_at = Some(statement.time);
            new.run = index..u64::MAX;
        });
    }
}

fn rule(holds: bool, text: &'static str) -> Result<(), BrokenRule> {
    if holds {
        Ok(())
    } else {
        Err(BrokenRule::Rule(text))
    }
}

fn check_sequence(statement: &Statement, position: u64) -> Result<(), BrokenRule> {
    if statement.version != Statement::VERSION {
        Err(BrokenRule::Version(statement.version))
    } else if statement.sequence != position {
        Err(BrokenRule::Dropped(statement.sequence))
    } else {
        Ok(())
    }
}

/// Every one of `signers` has signed, so has a threshold of `quorum`, and nobody else has.
fn check_signatures(
    signed: &SignedStatement,
    signers: &[PublicKey],
    quorum: Option<&RecoveryKeys>,
) -> Result<(), BrokenRule> {
    let bytes = signed.statement.signed_bytes();
    let voters = quorum.map_or(&[][..], |quorum| &quorum.keys_b64);
    let mut seen = Vec::new();
    for endorsement in &signed.signatures {
        let fingerprint = endorsement.fingerprint;
        let signature = &endorsement.signature_b64;
        let key = signers
            .iter()
            .chain(voters)
            .find(|key| key.fingerprint() == fingerprint && !seen.contains(key));
        let key = key.ok_or(BrokenRule::StraySignature(fingerprint))?;
        if !key.verifies(&bytes, signature) {
            let bare = key.verifies(&signed.statement.hash().0, signature);
            return Err(if bare {
                BrokenRule::BareDigest(fingerprint)
            } else {
                BrokenRule::BadSignature(fingerprint)
            });
        }
        seen.push(key);
    }
    if let Some(absent) = signers.iter().find(|key| !seen.contains(key)) {
        return Err(BrokenRule::Unsigned(absent.fingerprint()));
    }
    let signed = voters.iter().filter(|key| seen.contains(key)).count();
    let needed = quorum.map_or(0, |quorum| quorum.threshold);
    if signed < needed {
        Err(BrokenRule::Threshold { signed, needed })
    } else {
        Ok(())
    }
}
