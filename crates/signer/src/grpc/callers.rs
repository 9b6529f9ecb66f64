//! Who is calling, and what they may do. Whatever the settings do not allow is denied.

use std::{
    num::NonZeroU32,
    sync::{Arc, OnceLock, Weak},
    time::{Duration, Instant},
};

use http::{HeaderMap, header::AUTHORIZATION};
use parking_lot::{Mutex, RwLock};
use pith_signer_core::{
    caller::{LOCAL, token_hash},
    digest::Digest,
};
use prometheus_client::metrics::counter::Counter;
use rustls::pki_types::CertificateDer;
use tokio::sync::OwnedSemaphorePermit;

use super::allowance::{Allowance, Pool};
use crate::{
    authority::Requester,
    listener::Seat,
    metrics::Metrics,
    refusal::{Reason, Refusal, refuse},
    settings::{Permission, Settings},
    tls::ServerTls,
};

/// A certificate can expire while its connection stays open.
const RECHECK_CERTIFICATE: Duration = Duration::from_secs(5);

pub struct Caller {
    pub requester: Requester,
    pub allowance: Arc<Allowance>,
    pub signatures: Counter,
    pub rate: Option<NonZeroU32>,
    allow: Vec<Permission>,
    token_hash: Option<Digest>,
    cert_name: Option<String>,
}

/// The callers and certificates of one reading of the settings.
#[derive(Default)]
struct Roster {
    callers: Vec<Arc<Caller>>,
    tls: Option<ServerTls>,
}

pub struct Callers {
    roster: RwLock<Arc<Roster>>,
    local: Arc<Caller>,
    pool: Arc<Pool>,
    metrics: Arc<Metrics>,
}

/// Under which settings a certificate was verified, when, and the names that it then had.
type VerifiedNames = (Weak<Roster>, Instant, Vec<String>);

/// The other end of one connection.
#[derive(Default)]
pub struct Peer {
    /// `None` on the daemon's own socket, which only its owner can open.
    pub address: Option<String>,
    chain: Vec<CertificateDer<'static>>,
    names: Mutex<Option<VerifiedNames>>,
    seat: Seat,
    /// Its first caller, among whose connections it counts.
    owner: OnceLock<(Arc<Caller>, OwnedSemaphorePermit)>,
}

impl Caller {
    /// Whoever can have a bare digest signed can have anything signed.
    pub fn require(&self, permission: Permission) -> Result<(), Refusal> {
        if !self.allow.contains(&permission)
            && (permission == Permission::Admin || !self.allow.contains(&Permission::Digest))
        {
            let name = format!("{permission:?}").to_lowercase();
            refuse!(
                PermissionDenied,
                "the caller `{}` lacks the permission `{name}`; an operator can add it to `allow`",
                self.requester.name
            );
        }
        Ok(())
    }
}

impl Peer {
    pub fn local(seat: Seat) -> Self {
        Self {
            seat,
            ..Self::default()
        }
    }

    pub fn remote(address: String, chain: Vec<CertificateDer<'static>>, seat: Seat) -> Self {
        Self {
            address: Some(address),
            chain,
            seat,
            ..Self::default()
        }
    }

    fn has_name(&self, roster: &Arc<Roster>) -> Option<Arc<Caller>> {
        let mut cached = self.names.lock();
        cached.take_if(|(under, at, _)| {
            under.as_ptr() != Arc::as_ptr(roster) || at.elapsed() > RECHECK_CERTIFICATE
        });
        let (_, _, names) = cached.get_or_insert_with(|| {
            (
                Arc::downgrade(roster),
                Instant::now(),
                roster
                    .tls
                    .as_ref()
                    .map(|tls| tls.client_names(&self.chain))
                    .unwrap_or_default(),
            )
        });
        // A DNS name has no case; the path of a SPIFFE id does.
        let holds = |wanted: &String| {
            names.iter().any(|name| {
                name == wanted || (!name.contains('/') && name.eq_ignore_ascii_case(wanted))
            })
        };
        roster
            .callers
            .iter()
            .find(|caller| caller.cert_name.as_ref().is_some_and(holds))
            .cloned()
    }
}

impl Callers {
    pub fn new(settings: &Settings, metrics: Arc<Metrics>) -> pith_signer_terminal::Result<Self> {
        let pool = Pool::new(settings.limits);
        let local = Caller {
            requester: Requester::new(LOCAL),
            allowance: Allowance::new(pool.clone()),
            signatures: metrics.signatures_of(LOCAL),
            rate: None,
            allow: vec![Permission::Digest, Permission::Admin],
            token_hash: None,
            cert_name: None,
        };
        let callers = Self {
            roster: RwLock::default(),
            local: local.into(),
            pool,
            metrics,
        };
        callers.reload(settings).map(|()| callers)
    }

    /// Takes effect for the next call on every connection. On an error nothing changes.
    pub fn reload(&self, settings: &Settings) -> pith_signer_terminal::Result<()> {
        let tls = settings
            .grpc
            .as_ref()
            .map(ServerTls::load)
            .transpose()?
            .flatten();
        let before = self.roster.read().clone();
        let callers = settings.callers.iter().map(|caller| {
            let known = before
                .callers
                .iter()
                .find(|known| *known.requester.name == caller.name);
            Arc::new(Caller {
                requester: known.map_or_else(
                    || Requester::new(&caller.name),
                    |known| known.requester.clone(),
                ),
                allowance: known.map_or_else(
                    || Allowance::new(self.pool.clone()),
                    |known| known.allowance.clone(),
                ),
                signatures: self.metrics.signatures_of(&caller.name),
                rate: caller.rate,
                allow: caller.allow.clone(),
                token_hash: caller.token_sha256,
                cert_name: caller.cert_name.clone(),
            })
        });
        *self.roster.write() = Arc::new(Roster {
            callers: callers.collect(),
            tls,
        });
        Ok(())
    }

    pub fn tls(&self) -> Option<Arc<rustls::ServerConfig>> {
        self.roster
            .read()
            .tls
            .as_ref()
            .map(|tls| tls.config.clone())
    }

    /// Whether the token or certificate that a connection was first used with is still a caller's.
    /// `None` until it has made a call as one.
    pub fn still_knows(&self, peer: &Peer) -> Option<bool> {
        if peer.address.is_none() {
            return peer.seat.is_claimed().then_some(true);
        }
        let ((owner, _), roster) = (peer.owner.get()?, self.roster.read().clone());
        Some(match owner.token_hash {
            Some(hash) => roster
                .callers
                .iter()
                .any(|caller| caller.token_hash == Some(hash)),
            None => peer.has_name(&roster).is_some(),
        })
    }

    /// Decided for each call, never for the connection. A token, if one is sent, decides.
    pub fn authenticate(&self, peer: &Peer, headers: &HeaderMap) -> Result<Arc<Caller>, Refusal> {
        if peer.address.is_none() {
            peer.seat.claim();
            return Ok(self.local.clone());
        }
        let roster = self.roster.read().clone();
        let caller = match headers.get(AUTHORIZATION) {
            Some(value) => {
                let bearer = value
                    .as_bytes()
                    .split_at_checked(7)
                    .filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"bearer "));
                // Hashes are compared, so the time taken says nothing of a token.
                let caller = bearer
                    .map(|(_, token)| token_hash(token))
                    .and_then(|hash| roster.callers.iter().find(|caller| caller.token_hash == Some(hash)));
                caller
                    .cloned()
                    .ok_or("the token is not a caller's; ask an operator for one from `signerctl token new`")
            }
            None if peer.chain.is_empty() => {
                Err("send `authorization: Bearer TOKEN`, or connect with a client certificate")
            }
            None => peer.has_name(&roster).ok_or(
                "the client certificate is no longer valid, or has no name that is a caller's cert_name",
            ),
        };
        let caller = caller.map_err(|why| Reason::Unauthenticated.because(why))?;
        if peer.owner.get().is_none() {
            let Ok(slot) = caller.allowance.connections.clone().try_acquire_owned() else {
                refuse!(
                    Overloaded,
                    "this caller has as many connections as it may; share one between calls"
                );
            };
            let _ = peer.owner.set((caller.clone(), slot));
            peer.seat.claim();
        }
        Ok(caller)
    }
}
