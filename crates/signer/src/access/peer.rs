//! The other end of one connection.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Instant,
};

use parking_lot::Mutex;
use pith_signer_core::digest::Digest;
use rustls::pki_types::CertificateDer;
use tokio::sync::OwnedSemaphorePermit;

/// Unless a connection has claimed its seat, a full listener gives the seat to a newcomer. So those who
/// connect and say nothing keep nobody out.
#[derive(Clone, Default)]
pub struct Seat(Arc<AtomicBool>);

#[derive(Default)]
pub struct Peer {
    /// `None` on the daemon's own socket, which only its owner can open.
    pub address: Option<String>,
    pub(super) chain: Vec<CertificateDer<'static>>,
    pub(super) verified: Mutex<Option<VerifiedNames>>,
    pub(super) seat: Seat,
    pub(super) owner: OnceLock<Owner>,
}

/// A connection's first caller.
pub(super) struct Owner {
    /// Of the token that it used, unless it used a certificate.
    pub token_hash: Option<Digest>,
    /// Among that caller's connections.
    pub _slot: OwnedSemaphorePermit,
}

/// The names that the peer's certificate had when it was last verified.
pub(super) struct VerifiedNames {
    /// How many times the settings had been read.
    pub generation: u64,
    pub at: Instant,
    pub names: Vec<String>,
}

impl Seat {
    pub fn claim(&self) {
        self.0.store(true, Relaxed);
    }

    pub fn give_up(&self) {
        self.0.store(false, Relaxed);
    }

    pub fn is_claimed(&self) -> bool {
        self.0.load(Relaxed)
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
}
