//! The operators' calls. Only a caller with the permission can become an [`Operator`] and make one.

use std::{sync::Arc, time::Duration};

use pith_signer_core::digest::Digest;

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
        Commit, LedgerError, Sequencer,
        changes::{self, Cancelled, Revoke, Revoked, Rotate, Rotated},
        retraction::Retracted,
        rollover::{Policy, When},
    },
    publish::Reader,
    reason::Reason,
    settings::Permission,
};

pub struct Admin {
    sequencer: Arc<Sequencer>,
    reader: Arc<Reader>,
    status: Arc<Status>,
    adoption: Adoption,
    policy: Policy,
}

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
        policy: Policy,
    ) -> Self {
        Self {
            adoption: Adoption::new(sequencer.clone(), reader.clone()),
            sequencer,
            reader,
            status,
            policy,
        }
    }

    pub fn operator(&self, caller: &Caller) -> Result<Operator<'_>, Refusal> {
        caller.require(Permission::Admin)?;
        Ok(Operator {
            admin: self,
            name: caller.name.clone(),
        })
    }
}

impl Operator<'_> {
    pub fn status(&self) -> Report {
        self.admin.status.report()
    }

    pub async fn stock(&self) -> Option<Stock> {
        self.admin.status.stock().await
    }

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
            dry_run: input.dry_run,
        };
        let policy = self.admin.policy;
        self.change(input.expected_sequence, move |commit, caller| {
            changes::rotate(commit, policy, request, caller)
        })
        .await
    }

    pub async fn cancel(&self, expected_sequence: u64) -> Result<Cancelled, Refusal> {
        self.change(expected_sequence, changes::cancel).await
    }

    pub async fn revoke(&self, input: RevokeInput) -> Result<Revoked, Refusal> {
        let request = Revoke {
            key: input.key,
            reason: input.reason,
            since: parse_time("since", input.since)?,
            dry_run: input.dry_run,
        };
        self.change(input.expected_sequence, move |commit, caller| {
            changes::revoke(commit, request, caller)
        })
        .await
    }

    /// Takes digests, each with its signature. Returns how many were not in the log yet.
    pub async fn adopt(&self, earlier: Vec<(Vec<u8>, Vec<u8>)>) -> Result<u64, Refusal> {
        self.admin.adoption.adopt(&self.name, earlier).await
    }

    pub async fn retract(&self, input: RetractInput) -> Result<Retracted, Refusal> {
        let reader = self.admin.reader.clone();
        retraction::retract(&self.admin.sequencer, reader, &self.name, input).await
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
        let reader = self.admin.reader.clone();
        blocking::run(move || listing::page(&reader, &filter)).await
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
