//! The load generator, which is the same for us and for Vault: one thread, and a fixed number of
//! calls in flight, each with fresh digests.

use std::{
    sync::LazyLock,
    time::{Duration, Instant},
};

use futures_util::future::join_all;
use pith_signer_core::public_key::Signature;
use rustix::time::{ClockId, clock_gettime};
use tokio::runtime::{Builder, Runtime};

/// One signature in about this many is kept, and verified once the clock has stopped.
const SAMPLE_EVERY: usize = 500;

pub static RUNTIME: LazyLock<Runtime> =
    LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());

pub type Digest = [u8; 32];

#[derive(Clone, Copy)]
pub struct Shape {
    pub in_flight: usize,
    /// 1 is a single call.
    pub batch: usize,
}

pub const ONE_AT_A_TIME: Shape = Shape {
    in_flight: 1,
    batch: 1,
};
pub const SINGLES: Shape = Shape {
    in_flight: 64,
    batch: 1,
};
pub const BATCHES: Shape = Shape {
    in_flight: 4,
    batch: 256,
};

pub trait Service {
    type Caller;

    /// Those that are in flight together.
    async fn callers(&self, count: usize) -> Vec<Self::Caller>;

    /// Requires every digest to be signed. Returns the first signature if `sampled`.
    async fn sign(
        &self,
        caller: &mut Self::Caller,
        digests: &[Digest],
        sampled: bool,
    ) -> Option<Signature>;

    fn verify(&self, samples: &[(Digest, Signature)]);
}

/// Times are in seconds.
#[derive(Clone, Copy)]
pub struct Measured {
    pub rate: f64,
    /// What the generator itself took of a core, for each signature.
    pub generator: f64,
    pub median: f64,
    pub p99: f64,
}

pub fn measure(service: &impl Service, shape: Shape) -> Measured {
    drive(service, shape, Duration::from_millis(300));
    drive(service, shape, crate::round_length())
}

pub fn drive(service: &impl Service, shape: Shape, length: Duration) -> Measured {
    let callers = RUNTIME.block_on(service.callers(shape.in_flight));
    let spent_before = time_on_a_core();
    let started = Instant::now();
    let calls = callers.into_iter().map(async |mut caller| {
        let mut latencies = Vec::new();
        let mut samples = Vec::new();
        while started.elapsed() < length {
            let digests: Vec<Digest> = (0..shape.batch).map(|_| rand::random()).collect();
            let sampled = latencies.len() % SAMPLE_EVERY.div_ceil(shape.batch) == 0;
            let sent = Instant::now();
            let signature = service.sign(&mut caller, &digests, sampled).await;
            latencies.push(sent.elapsed().as_secs_f64());
            samples.extend(signature.map(|signature| (digests[0], signature)));
        }
        (latencies, samples)
    });
    let (latencies, samples): (Vec<_>, Vec<_>) =
        RUNTIME.block_on(join_all(calls)).into_iter().unzip();
    let elapsed = started.elapsed().as_secs_f64();
    let spent = time_on_a_core() - spent_before;
    let latencies = latencies.concat();
    let samples = samples.concat();
    assert!(!samples.is_empty());
    service.verify(&samples);
    let signatures = (latencies.len() * shape.batch) as f64;
    Measured {
        rate: signatures / elapsed,
        generator: spent.as_secs_f64() / signatures,
        median: percentile(&latencies, 50),
        p99: percentile(&latencies, 99),
    }
}

fn time_on_a_core() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap()
}

pub fn percentile(values: &[f64], percent: usize) -> f64 {
    *values
        .to_vec()
        .select_nth_unstable_by(values.len() * percent / 100, f64::total_cmp)
        .1
}
