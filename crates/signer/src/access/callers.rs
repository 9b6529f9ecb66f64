//! Tells who is calling, by the settings that are in force.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use pith_signer_core::caller::{LOCAL, token_hash};
use tokio::{sync::watch, time::timeout};

use super::{
    allowance::{Allowance, Capacity},
    caller::Caller,
    error::AccessError,
    peer::{Peer, VerifiedNames},
};
use crate::{
    metrics::Metrics,
    settings::{self, Permission, Settings},
    tls::{ServerTls, TlsError},
};

/// A certificate can expire while its connection stays open.
const RECHECK_CERTIFICATE: Duration = Duration::from_secs(5);
/// How long a connection may stay open before it makes a call as a caller.
const FIRST_CALL_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Callers {
    roster: watch::Sender<Arc<Roster>>,
    local: Arc<Caller>,
    capacity: Arc<Capacity>,
    metrics: Arc<Metrics>,
}

/// The callers and certificates of one reading of the settings.
#[derive(Default)]
struct Roster {
    generation: u64,
    callers: Vec<Arc<Caller>>,
    tls: Option<ServerTls>,
}

impl Callers {
    pub fn new(settings: &Settings, metrics: Arc<Metrics>) -> Result<Self, TlsError> {
        let capacity = Capacity::new(settings.limits);
        let local = Caller {
            name: LOCAL.into(),
            allowance: Allowance::new(capacity.clone()),
            signatures: metrics.signatures_of(LOCAL),
            rate: None,
            allow: vec![Permission::Digest, Permission::Admin],
            token_hash: None,
            cert_name: None,
        };
        let callers = Self {
            roster: watch::Sender::default(),
            local: local.into(),
            capacity,
            metrics,
        };
        callers.reload(settings)?;
        Ok(callers)
    }

    /// Takes effect for the next call on every connection. On an error nothing changes.
    pub fn reload(&self, settings: &Settings) -> Result<(), TlsError> {
        let tls = ServerTls::load(settings)?;
        let before = self.roster();
        let callers = settings.callers.iter();
        let callers = callers.map(|caller| self.caller(caller, &before));
        self.roster.send_replace(Arc::new(Roster {
            generation: before.generation + 1,
            callers: callers.collect(),
            tls,
        }));
        Ok(())
    }

    fn caller(&self, settings: &settings::Caller, before: &Roster) -> Arc<Caller> {
        let allowance = match before.find(|known| *known.name == settings.name) {
            Some(known) => known.allowance.clone(),
            None => Allowance::new(self.capacity.clone()),
        };
        Arc::new(Caller {
            name: settings.name.as_str().into(),
            allowance,
            signatures: self.metrics.signatures_of(&settings.name),
            rate: settings.rate,
            allow: settings.allow.clone(),
            token_hash: settings.token_sha256,
            cert_name: settings.cert_name.clone(),
        })
    }

    fn roster(&self) -> Arc<Roster> {
        self.roster.borrow().clone()
    }

    pub fn tls(&self) -> Option<Arc<rustls::ServerConfig>> {
        self.roster().tls.as_ref().map(|tls| tls.config.clone())
    }

    /// Decided for each call, never for the connection. An `authorization` header, if one is sent,
    /// decides.
    pub fn authenticate(
        &self,
        peer: &Peer,
        authorization: Option<&[u8]>,
    ) -> Result<Arc<Caller>, AccessError> {
        if peer.address.is_none() {
            peer.seat.claim();
            return Ok(self.local.clone());
        }
        let roster = self.roster();
        let caller = match authorization {
            Some(header) => roster.by_token(header).ok_or(AccessError::UnknownToken),
            None if peer.chain.is_empty() => Err(AccessError::NoCredential),
            None => roster
                .by_certificate(peer)
                .ok_or(AccessError::UnknownCertificate),
        }?;
        if peer.owner.get().is_none() {
            let slot = caller.allowance.connections.clone().try_acquire_owned();
            let slot = slot.map_err(|_| AccessError::TooManyConnections)?;
            let _ = peer.owner.set((caller.clone(), slot));
            peer.seat.claim();
        }
        Ok(caller)
    }

    /// Ends when the connection is to be closed. Only a caller may keep one: whoever held a leaked
    /// token would otherwise keep its caller's share of the connections and of the bytes in flight.
    pub async fn until_unwelcome(&self, peer: &Peer) {
        let opened = Instant::now();
        let mut reloads = self.roster.subscribe();
        loop {
            let time_left = FIRST_CALL_TIMEOUT.saturating_sub(opened.elapsed());
            let is_welcome = match peer.owner.get() {
                Some((owner, _)) => self.roster().still_has(owner, peer),
                None => peer.seat.is_claimed() || !time_left.is_zero(),
            };
            if !is_welcome {
                return;
            }
            let next_look = match (peer.seat.is_claimed(), peer.chain.is_empty()) {
                (false, _) => time_left.min(RECHECK_CERTIFICATE),
                (true, false) => RECHECK_CERTIFICATE,
                (true, true) => Duration::MAX,
            };
            let _ = timeout(next_look, reloads.changed()).await;
        }
    }
}

impl Roster {
    fn find(&self, wanted: impl Fn(&Caller) -> bool) -> Option<Arc<Caller>> {
        self.callers.iter().find(|caller| wanted(caller)).cloned()
    }

    fn by_token(&self, authorization: &[u8]) -> Option<Arc<Caller>> {
        const SCHEME: &[u8] = b"bearer ";
        let (scheme, token) = authorization.split_at_checked(SCHEME.len())?;
        if !scheme.eq_ignore_ascii_case(SCHEME) {
            return None;
        }
        // Hashes are compared, so the time taken says nothing of a token.
        let hash = token_hash(token);
        self.find(|caller| caller.token_hash == Some(hash))
    }

    fn by_certificate(&self, peer: &Peer) -> Option<Arc<Caller>> {
        let tls = self.tls.as_ref()?;
        let mut verified = peer.verified.lock();
        verified.take_if(|verified| {
            verified.generation != self.generation || verified.at.elapsed() >= RECHECK_CERTIFICATE
        });
        let verified = verified.get_or_insert_with(|| VerifiedNames {
            generation: self.generation,
            at: Instant::now(),
            names: tls.client_names(&peer.chain).unwrap_or_default(),
        });
        self.find(|caller| verified.names.iter().any(|name| caller.is_named(name)))
    }

    /// Whether the token or certificate that a connection was first used with is still a caller's.
    fn still_has(&self, owner: &Caller, peer: &Peer) -> bool {
        let caller = match owner.token_hash {
            Some(hash) => self.find(|caller| caller.token_hash == Some(hash)),
            None => self.by_certificate(peer),
        };
        caller.is_some()
    }
}
