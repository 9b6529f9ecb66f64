//! How much of the daemon one caller may use: bytes in flight, connections, cores, a remote key, and signatures a
//! second.

use std::{
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    thread,
    time::Instant,
};

use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::error::AccessError;
use crate::settings::Limits;

/// What a caller may always have in flight, however much the others have.
const GUARANTEED_BYTES: usize = 1 << 20;

/// What a caller may have queued for a remote key, and so ahead of another caller.
const REMOTE_SIGNATURES: usize = 1024;

/// The bytes that all callers have in flight.
pub struct Capacity {
    limits: Limits,
    bytes: AtomicUsize,
}

pub struct Allowance {
    capacity: Arc<Capacity>,
    bytes: AtomicUsize,
    pub connections: Arc<Semaphore>,
    /// Each caller queues for the cores by itself, so that a long queue delays only its own.
    pub cores: Arc<Semaphore>,
    pub remote_key: Semaphore,
    bucket: Mutex<Bucket>,
}

struct Bucket {
    /// It may be negative.
    signatures: f64,
    at: Instant,
}

/// Bytes that count against a caller until this is dropped.
pub struct Charge {
    allowance: Arc<Allowance>,
    bytes: usize,
}

impl Capacity {
    pub fn new(limits: Limits) -> Arc<Self> {
        Arc::new(Self {
            limits,
            bytes: AtomicUsize::new(0),
        })
    }
}

impl Allowance {
    /// Half of each of the limits.
    pub fn new(capacity: Arc<Capacity>) -> Arc<Self> {
        let connections = usize::from(capacity.limits.connections / 2);
        // One more than there are, so that a core has work while the next slice is handed over.
        let cores = thread::available_parallelism().map_or(1, usize::from) + 1;
        let bucket = Bucket {
            signatures: f64::INFINITY,
            at: Instant::now(),
        };
        Arc::new(Self {
            capacity,
            bytes: AtomicUsize::new(0),
            connections: Semaphore::new(connections).into(),
            cores: Semaphore::new(cores).into(),
            remote_key: Semaphore::new(REMOTE_SIGNATURES),
            bucket: bucket.into(),
        })
    }

    pub fn charge(self: &Arc<Self>, bytes: usize) -> Result<Charge, AccessError> {
        let mut charge = Charge {
            allowance: self.clone(),
            bytes: 0,
        };
        charge.add(bytes)?;
        Ok(charge)
    }

    /// A second's worth can be saved up. A batch may overdraw, or one larger than that could never pass.
    pub fn spend(&self, rate: NonZeroU32, signatures: usize) -> Result<(), AccessError> {
        let mut bucket = self.bucket.lock();
        let now = Instant::now();
        let per_second = f64::from(rate.get());
        let earned = (now - bucket.at).as_secs_f64() * per_second;
        let in_hand = (bucket.signatures + earned).min(per_second);
        if in_hand < 1.0 {
            let wait_seconds = (1.0 - in_hand) / per_second;
            return Err(AccessError::RateLimited { rate, wait_seconds });
        }
        bucket.signatures = in_hand - signatures as f64;
        bucket.at = now;
        Ok(())
    }

    fn refund(&self, bytes: usize) {
        self.bytes.fetch_sub(bytes, Relaxed);
        self.capacity.bytes.fetch_sub(bytes, Relaxed);
    }
}

impl Charge {
    pub fn add(&mut self, bytes: usize) -> Result<(), AccessError> {
        let allowance = &self.allowance;
        let limit = usize::from(allowance.capacity.limits.in_flight_mib) << 20;
        let share = limit / 2;
        // No retry would help.
        if self.bytes + bytes > share {
            let limit_mib = share >> 20;
            return Err(AccessError::GrowsTooMuch { limit_mib });
        }
        let own = allowance.bytes.fetch_add(bytes, Relaxed) + bytes;
        let all = allowance.capacity.bytes.fetch_add(bytes, Relaxed) + bytes;
        if own > share || (all > limit && own > GUARANTEED_BYTES) {
            allowance.refund(bytes);
            return Err(AccessError::TooMuchInFlight);
        }
        self.bytes += bytes;
        Ok(())
    }

    pub fn give_back(&mut self, bytes: usize) {
        self.bytes -= bytes;
        self.allowance.refund(bytes);
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.allowance.refund(self.bytes);
    }
}
