//! One caller, and what it may do. Whatever the settings do not allow is denied.

use std::{num::NonZeroU32, sync::Arc};

use pith_signer_core::digest::Digest;
use prometheus_client::metrics::counter::Counter;
use tokio::sync::Semaphore;

use super::{allowance::Allowance, error::AccessError, token::Token};
use crate::{expiry::Expiry, settings::Permission};

pub struct Caller {
    pub name: Arc<str>,
    /// Counts those that are released to it.
    pub signatures: Counter,
    /// It outlasts a reload.
    pub(super) allowance: Arc<Allowance>,
    pub(super) rate: Option<NonZeroU32>,
    pub(super) allow: Vec<Permission>,
    pub(super) tokens: Vec<Arc<Token>>,
    pub(super) cert_name: Option<String>,
}

impl Caller {
    pub fn require(&self, permission: Permission) -> Result<(), AccessError> {
        let wider = match permission {
            Permission::Read | Permission::Admin => Permission::Admin,
            // Whoever can have a bare digest signed can have anything signed.
            Permission::Record | Permission::Event | Permission::Bundle | Permission::Digest => {
                Permission::Digest
            }
        };
        if self.allow.contains(&wider) || self.allow.contains(&permission) {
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

    /// The same for a key in a token or a key service, with a permit for each signature.
    pub fn remote_key(&self) -> &Semaphore {
        &self.allowance.remote_key
    }

    pub(super) fn token(&self, hash: Digest) -> Option<&Arc<Token>> {
        self.tokens.iter().find(|token| token.settings.hash == hash)
    }

    pub(super) fn expiry(&self) -> Option<Expiry> {
        let all: Vec<_> = self.tokens.iter().map(|token| token.settings).collect();
        let in_use = self.tokens.iter().filter(|token| token.is_in_use());
        let in_use: Vec<_> = in_use.map(|token| token.settings).collect();
        Expiry::of_caller(&self.name, &all, &in_use)
    }

    /// A DNS name has no case; the path of a SPIFFE id does.
    pub(super) fn is_named(&self, name: &str) -> bool {
        self.cert_name.as_ref().is_some_and(|wanted| {
            name == wanted || (!name.contains('/') && name.eq_ignore_ascii_case(wanted))
        })
    }
}
