//! How much of the daemon one caller may use: bytes in flight, connections, and signatures a second.

use std::{
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::{
    refusal::{Refusal, refuse},
    settings::Limits,
};

/// What a caller may always have in flight, however much the others have.
const GUARANTEED_BYTES: usize = 1 << 20;

/// The bytes that all callers have in flight.
pub struct Pool {
    limits: Limits,
    bytes: AtomicUsize,
}

pub struct Allowance {
    pool: Arc<Pool>,
    bytes: AtomicUsize,
    pub connections: Arc<Semaphore>,
    /// Signatures in hand, which may be negative, and when that was so.
    bucket: Mutex<(f64, Instant)>,
}

/// Bytes that count against a caller until this is dropped.
pub struct Charge {
    allowance: Arc<Allowance>,
    bytes: usize,
}

impl Pool {
    pub fn new(limits: Limits) -> Arc<Self> {
        Arc::new(Self {
            limits,
            bytes: AtomicUsize::new(0),
        })
    }
}

impl Allowance {
    /// Half of each of the pool's limits.
    pub fn new(pool: Arc<Pool>) -> Arc<Self> {
        let connections = Semaphore::new(usize::from(pool.limits.connections / 2)).into();
        Arc::new(Self {
            pool,
            bytes: AtomicUsize::new(0),
            connections,
            bucket: Mutex::new((f64::INFINITY, Instant::now())),
        })
    }

    pub fn charge(self: &Arc<Self>, bytes: usize) -> Result<Charge, Refusal> {
        let mut charge = Charge {
            allowance: self.clone(),
            bytes: 0,
        };
        charge.add(bytes).map(|()| charge)
    }

    /// A second's worth can be saved up. A batch may overdraw, or one larger than that could never pass.
    pub fn spend(&self, rate: NonZeroU32, signatures: usize) -> Result<(), Refusal> {
        let (mut bucket, now, per_second) =
            (self.bucket.lock(), Instant::now(), f64::from(rate.get()));
        let in_hand = (bucket.0 + (now - bucket.1).as_secs_f64() * per_second).min(per_second);
        if in_hand < 1.0 {
            refuse!(
                RateLimited,
                "this caller may have {rate} signatures a second; try again in {:.3} s",
                (1.0 - in_hand) / per_second
            );
        }
        *bucket = (in_hand - signatures as f64, now);
        Ok(())
    }
}

impl Charge {
    pub fn add(&mut self, bytes: usize) -> Result<(), Refusal> {
        let Allowance {
            pool, bytes: own, ..
        } = &*self.allowance;
        let limit = usize::from(pool.limits.in_flight_mib) << 20;
        // No retry would help.
        if self.bytes + bytes > limit / 2 {
            refuse!(
                TooLarge,
                "the request may take over {} MiB once its numbers are written out; split the batch, or sign the document's digest",
                limit >> 21
            );
        }
        let (own, all) = (
            own.fetch_add(bytes, Relaxed) + bytes,
            pool.bytes.fetch_add(bytes, Relaxed) + bytes,
        );
        if own > limit / 2 || (all > limit && own > GUARANTEED_BYTES) {
            self.allowance.refund(bytes);
            refuse!(
                Overloaded,
                "the daemon has as much work in flight as it takes; try again shortly, with fewer calls at once"
            );
        }
        self.bytes += bytes;
        Ok(())
    }
}

impl Allowance {
    fn refund(&self, bytes: usize) {
        self.bytes.fetch_sub(bytes, Relaxed);
        self.pool.bytes.fetch_sub(bytes, Relaxed);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.allowance.refund(self.bytes);
    }
}
