//! What this machine does on all its cores with nothing but the signature library, and what a
//! sync takes.

use std::{
    fs::File,
    hint::black_box,
    os::unix::fs::FileExt,
    path::Path,
    thread,
    time::{Duration, Instant},
};

use pith_signer_secrets::private_key::PrivateKey;

use crate::load::percentile;

fn rate(work: impl Fn() + Sync) -> f64 {
    let cores = thread::available_parallelism().unwrap().get();
    rate_on(cores, || &work)
}

/// `prepare` gives each thread its work.
pub fn rate_on<Work: Fn()>(threads: usize, prepare: impl Fn() -> Work + Sync) -> f64 {
    let run = || {
        let work = prepare();
        let started = Instant::now();
        let mut count = 0.0;
        while started.elapsed() < Duration::from_secs(1) {
            (0..100).for_each(|_| work());
            count += 100.0;
        }
        count / started.elapsed().as_secs_f64()
    };
    thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(run)).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .sum()
    })
}

pub fn signing() -> f64 {
    let key = PrivateKey::from_seed(&[1; 32]);
    rate(|| {
        black_box(key.sign(black_box(&[2; 32])));
    })
}

/// Over many signatures, as a branch predictor learns a single one by heart.
pub fn verification() -> f64 {
    let key = PrivateKey::from_seed(&[1; 32]);
    let signed: Vec<_> = (0..1000)
        .map(|_| rand::random::<[u8; 32]>())
        .map(|digest| (digest, key.sign(&digest)))
        .collect();
    rate(|| {
        let (digest, signature) = &signed[rand::random_range(0..signed.len())];
        assert!(key.public().verifies(digest, signature));
    })
}

/// The median for overwriting one page and syncing its data, in seconds. No durable commit takes less.
pub fn sync_time(path: &Path) -> f64 {
    let file = File::create(path).unwrap();
    let sync = |_| {
        let started = Instant::now();
        file.write_all_at(&[7; 4096], 0).unwrap();
        file.sync_data().unwrap();
        started.elapsed().as_secs_f64()
    };
    percentile(&Vec::from_iter((0..2000).map(sync)), 50)
}
