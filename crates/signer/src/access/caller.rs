//! One caller, and what it may do. Whatever the settings do not allow is denied.

use std::{num::NonZeroU32, sync::Arc};

use pith_signer_core::digest::Digest;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::Semaphore;

use super::{allowance::Allowance, error::AccessError};
use crate::settings::Permission;

pub struct Caller {
    pub name: Arc<str>,
    /// Counts those that are released to it.
    pub signatures: Counter,
    /// It outlasts a reload.
    pub(super) allowance: Arc<Allowance>,
    pub(super) rate: Option<NonZeroU32>,
    pub(super) allow: Vec<Permission>,
    pub(super) token_hash: Option<Digest>,
    pub(super) cert_name: Option<String>,
}

impl Caller {
    /// Whoever can have a bare digest signed can have anything signed.
    pub fn require(&self, permission: Permission) -> Result<(), AccessError> {
        let is_implied =
            permission != Permission::Admin && self.allow.contains(&Permission::Digest);
        if is_implied || self.allow.contains(&permission) {
            return Ok(());
        }
        let caller = self.name.to_string();
        Err(AccessError::NotPermitted { caller, permission })
    }

    /// Counts items against the caller's rate, if it has one.
    pub fn spend(&self, items: usize) -> Result<(), AccessError> {
        match self.rate {
            Some(rate) => self.allowance.spend(rate, items),
            None => Ok(()),
        }
    }

    /// The caller's own queue for the cores.
    pub fn cores(&self) -> &Arc<Semaphore> {
        &self.allowance.cores
    }

    /// A DNS name has no case; the path of a SPIFFE id does.
    pub(super) fn is_named(&self, name: &str) -> bool {
        self.cert_name.as_ref().is_some_and(|wanted| {
            name == wanted || (!name.contains('/') && name.eq_ignore_ascii_case(wanted))
        })
    }
}
