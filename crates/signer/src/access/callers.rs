//! Tells who is calling, by the settings that are in force.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use pith_signer_core::{
    caller::{LOCAL, token_hash},
    digest::Digest,
};
use tokio::{sync::watch, time::timeout};

use super::{
    allowance::{Allowance, Capacity},
    caller::Caller,
    error::AccessError,
    peer::{Owner, Peer, VerifiedNames},
    token::Token,
};
use crate::{
    expiry::Expiry,
    metrics::Metrics,
    settings::{self, Grpc, Permission, Settings},
    tls::{ServerTls, TlsError},
};

/// A certificate or a token can expire while its connection stays open.
const RECHECK_EVERY: Duration = Duration::from_secs(5);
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
            tokens: Vec::new(),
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
        let before = self.roster();
        let callers = settings.callers.iter();
        let callers = callers.map(|caller| self.caller(caller, &before));
        self.replace(callers.collect(), settings.grpc.as_ref())
    }

    /// The same for the files that `grpc` names, with the callers as they are.
    pub fn renew_certificates(&self, grpc: Option<&Grpc>) -> Result<(), TlsError> {
        self.replace(self.roster().callers.clone(), grpc)
    }

    fn replace(&self, callers: Vec<Arc<Caller>>, grpc: Option<&Grpc>) -> Result<(), TlsError> {
        self.roster.send_replace(Arc::new(Roster {
            generation: self.roster().generation + 1,
            callers,
            tls: ServerTls::load(grpc)?,
        }));
        Ok(())
    }

    fn caller(&self, settings: &settings::Caller, before: &Roster) -> Arc<Caller> {
        let known = before.find(|known| *known.name == settings.name);
        let allowance = match &known {
            Some(known) => known.allowance.clone(),
            None => Allowance::new(self.capacity.clone()),
        };
        let token = |token: settings::Token| {
            let known = known.as_ref().and_then(|known| known.token(token.hash));
            let unchanged = known.filter(|known| known.settings == token).cloned();
            unchanged.unwrap_or_else(|| Token::new(token).into())
        };
        Arc::new(Caller {
            name: settings.name.as_str().into(),
            allowance,
            signatures: self.metrics.signatures_of(&settings.name),
            rate: settings.rate,
            allow: settings.allow.clone(),
            tokens: settings.tokens().map(token).collect(),
            cert_name: settings.cert_name.clone(),
        })
    }

    fn roster(&self) -> Arc<Roster> {
        self.roster.borrow().clone()
    }

    pub fn tls(&self) -> Option<Arc<rustls::ServerConfig>> {
        self.roster().tls.as_ref().map(|tls| tls.config.clone())
    }

    pub fn expiries(&self) -> Vec<Expiry> {
        let roster = self.roster();
        let of_server = roster.tls.as_ref().map(ServerTls::expiry);
        let of_tokens = roster.callers.iter().filter_map(|caller| caller.expiry());
        of_server.into_iter().chain(of_tokens).collect()
    }

    /// Why our own clients refuse the daemon's certificate.
    pub fn unfit_certificate(&self) -> Option<String> {
        let roster = self.roster();
        roster.tls.as_ref()?.unfit.as_ref().map(ToString::to_string)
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
        let token_hash = authorization.map(hash_of_bearer).transpose()?;
        let caller = match token_hash {
            Some(hash) => roster.by_token(hash),
            None if peer.chain.is_empty() => Err(AccessError::NoCredential),
            None => roster
                .by_certificate(peer)
                .ok_or(AccessError::UnknownCertificate),
        }?;
        if peer.owner.get().is_none() {
            let slot = caller.allowance.connections.clone().try_acquire_owned();
            let slot = slot.map_err(|_| AccessError::TooManyConnections)?;
            let _ = peer.owner.set(Owner {
                token_hash,
                _slot: slot,
            });
            peer.seat.claim();
        }
        if let Some(token) = token_hash.and_then(|hash| caller.token(hash)) {
            token.note_use();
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
                Some(owner) => self.roster().still_has(owner, peer),
                None => peer.seat.is_claimed() || !time_left.is_zero(),
            };
            if !is_welcome {
                return;
            }
            let next_look = match (peer.seat.is_claimed(), peer.address.is_none()) {
                (false, _) => time_left.min(RECHECK_EVERY),
                (true, false) => RECHECK_EVERY,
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

    /// Hashes are compared, so the time taken says nothing of a token.
    fn by_token(&self, hash: Digest) -> Result<Arc<Caller>, AccessError> {
        let mut callers = self.callers.iter();
        let found = callers.find_map(|caller| Some((caller, caller.token(hash)?)));
        let (caller, token) = found.ok_or(AccessError::UnknownToken)?;
        match token.expired_at() {
            Some(time) => Err(AccessError::ExpiredToken {
                caller: caller.name.to_string(),
                time,
            }),
            None => Ok(caller.clone()),
        }
    }

    fn by_certificate(&self, peer: &Peer) -> Option<Arc<Caller>> {
        let tls = self.tls.as_ref()?;
        let mut verified = peer.verified.lock();
        verified.take_if(|verified| {
            verified.generation != self.generation || verified.at.elapsed() >= RECHECK_EVERY
        });
        let verified = verified.get_or_insert_with(|| VerifiedNames {
            generation: self.generation,
            at: Instant::now(),
            names: tls.client_names(&peer.chain).unwrap_or_default(),
        });
        self.find(|caller| verified.names.iter().any(|name| caller.is_named(name)))
    }

    /// Whether the token or certificate that a connection was first used with is still a caller's.
    fn still_has(&self, owner: &Owner, peer: &Peer) -> bool {
        match owner.token_hash {
            Some(hash) => self.by_token(hash).is_ok(),
            None => self.by_certificate(peer).is_some(),
        }
    }
}

fn hash_of_bearer(authorization: &[u8]) -> Result<Digest, AccessError> {
    const SCHEME: &[u8] = b"bearer ";
    match authorization.split_at_checked(SCHEME.len()) {
        Some((scheme, token)) if scheme.eq_ignore_ascii_case(SCHEME) => Ok(token_hash(token)),
        _ => Err(AccessError::UnknownToken),
    }
}
