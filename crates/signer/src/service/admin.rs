//! The operators' calls. Only a caller with the permission can become an [`Operator`] or an [`Observer`].

use std::{sync::Arc, time::Duration};

use pith_signer_core::{digest::Digest, history::History};

use super::{
    adoption::Adoption,
    blocking,
    listing::{self, Filter, Page},
    refusal::{Refusal, refuse},
    request::parse_time,
    retraction::{self, RetractInput},
    status::{Report, Status, Stock},
};
use crate::{
    access::Caller,
    ledger::{
        Commit, LedgerError, NewKeys, Occasion, Sequencer, Setup,
        changes::{self, Cancelled, Mode, Revoke, Revoked, Rotate, Rotated},
        retraction::Retracted,
        rollover::{Policy, When},
    },
    publish::Reader,
    reason::Reason,
    settings::Permission,
    store::StoredKey,
};

pub struct Admin {
    sequencer: Arc<Sequencer>,
    reader: Arc<Reader>,
    status: Arc<Status>,
    adoption: Adoption,
    policy: Policy,
    new_keys: Arc<NewKeys>,
}

/// Whoever may see the status and the log, and change nothing.
pub struct Observer<'a>(&'a Admin);

pub struct Operator<'a> {
    admin: &'a Admin,
    name: Arc<str>,
}

/// Each change names the length of the history that it expects.
pub struct RotateInput {
    pub expected_sequence: u64,
    pub when: Option<WhenInput>,
    pub force: bool,
    pub dry_run: bool,
}

pub enum WhenInput {
    At(String),
    InSeconds(u64),
    Now,
}

pub struct RevokeInput {
    pub expected_sequence: u64,
    pub key: String,
    pub reason: String,
    pub since: Option<String>,
    pub dry_run: bool,
}

pub struct ListInput {
    pub start: u64,
    pub key: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
    pub caller: Option<String>,
    pub digest: Option<Vec<u8>>,
}

impl Admin {
    pub fn new(
        sequencer: Arc<Sequencer>,
        reader: Arc<Reader>,
        status: Arc<Status>,
        setup: &Setup,
    ) -> Self {
        Self {
            adoption: Adoption::new(sequencer.clone(), reader.clone()),
            sequencer,
            reader,
            status,
            policy: setup.policy,
            new_keys: setup.new_keys.clone(),
        }
    }

    pub fn observer(&self, caller: &Caller) -> Result<Observer<'_>, Refusal> {
        caller.require(Permission::Read)?;
        Ok(Observer(self))
    }

    pub fn operator(&self, caller: &Caller) -> Result<Operator<'_>, Refusal> {
        caller.require(Permission::Admin)?;
        Ok(Operator {
            admin: self,
            name: caller.name.clone(),
        })
    }
}

impl Observer<'_> {
    pub fn status(&self) -> Report {
        self.0.status.report()
    }

    pub async fn stock(&self) -> Option<Stock> {
        self.0.status.stock().await
    }

    pub async fn list(&self, input: ListInput) -> Result<Page, Refusal> {
        let digest = input.digest.as_deref().map(Digest::from_slice).transpose();
        let filter = Filter {
            start: input.start,
            key: input.key,
            since: parse_time("since", input.since)?,
            until: parse_time("until", input.until)?,
            caller: input.caller,
            digest: digest.map_err(|error| Refusal::new(Reason::InvalidDigest, error))?,
        };
        let reader = self.0.reader.clone();
        blocking::run(move || listing::page(&reader, &filter)).await
    }
}

impl Operator<'_> {
    pub async fn rotate(&self, input: RotateInput) -> Result<Rotated, Refusal> {
        let when = match input.when {
            Some(WhenInput::At(text)) => parse_time("at", Some(text))?.map(When::At),
            Some(WhenInput::InSeconds(seconds)) => Some(When::In(Duration::from_secs(seconds))),
            Some(WhenInput::Now) => Some(When::Now),
            None => None,
        };
        let Some(when) = when else {
            refuse!(InvalidRequest, "set at, in_seconds or now");
        };
        let request = Rotate {
            when,
            force: input.force,
        };
        let policy = self.admin.policy;
        let rotate = |mode| {
            let request = request.clone();
            self.change(input.expected_sequence, move |commit, caller| {
                changes::rotate(commit, policy, request, mode, caller)
            })
        };
        if input.dry_run {
            return rotate(Mode::DryRun).await;
        }
        // A remote key is not made for a request that is going to be refused.
        if self.admin.new_keys.custody().makes_keys_remotely() {
            rotate(Mode::DryRun).await?;
        }
        let new_key = self.new_key(|history| Occasion::Planned(history)).await?;
        rotate(Mode::Commit(Some(new_key))).await
    }

    pub async fn cancel(&self, expected_sequence: u64) -> Result<Cancelled, Refusal> {
        self.change(expected_sequence, changes::cancel).await
    }

    pub async fn revoke(&self, input: RevokeInput) -> Result<Revoked, Refusal> {
        let request = Revoke {
            key: input.key,
            reason: input.reason,
            since: parse_time("since", input.since)?,
        };
        let revoke = |mode| {
            let request = request.clone();
            self.change(input.expected_sequence, move |commit, caller| {
                changes::revoke(commit, request, mode, caller)
            })
        };
        let preview = revoke(Mode::DryRun).await?;
        if input.dry_run {
            return Ok(preview);
        }
        let mut new_key = None;
        if preview.new_key.is_some() {
            new_key = Some(self.new_key(|history| Occasion::Leak(history)).await?);
        }
        revoke(Mode::Commit(new_key)).await
    }

    /// Takes digests, each with its signature. Returns how many were not in the log yet.
    pub async fn adopt(&self, earlier: Vec<(Vec<u8>, Vec<u8>)>) -> Result<u64, Refusal> {
        self.admin.adoption.adopt(&self.name, earlier).await
    }

    pub async fn retract(&self, input: RetractInput) -> Result<Retracted, Refusal> {
        let reader = self.admin.reader.clone();
        retraction::retract(&self.admin.sequencer, reader, &self.name, input).await
    }

    /// Before the commit, and on another thread, so that signing goes on meanwhile.
    async fn new_key(&self, occasion: fn(&History) -> Occasion<'_>) -> Result<StoredKey, Refusal> {
        let new_keys = self.admin.new_keys.clone();
        let snapshot = self.admin.reader.snapshot();
        blocking::run(move || Ok(new_keys.one(occasion(snapshot.history()))?)).await
    }

    async fn change<T: Send + 'static>(
        &self,
        expected_sequence: u64,
        work: impl FnOnce(&mut Commit, &str) -> Result<T, LedgerError> + Send + 'static,
    ) -> Result<T, Refusal> {
        let caller = self.name.clone();
        let changed = self.admin.sequencer.change(move |commit| {
            commit.expect_sequence(expected_sequence)?;
            work(commit, &caller)
        });
        Ok(changed.await?)
    }
}
