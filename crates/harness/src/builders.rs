//! A steady load of signing on a cluster, in the background.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread::{self, JoinHandle},
    time::Duration,
};

use pith_signer_client::{Client, Options, SignRequest};
use pith_signer_core::digest::Digest;

use crate::Cluster;

/// Leaves a debug build time for the rest of the test.
const PAUSE: Duration = Duration::from_millis(25);

/// One builder for each replica. Each moves on to the next replica when its own fails.
pub struct Builders {
    stopping: Arc<AtomicBool>,
    threads: Vec<JoinHandle<Vec<Digest>>>,
}

impl Builders {
    pub fn start(cluster: &Cluster) -> Self {
        let stopping = Arc::new(AtomicBool::new(false));
        let mut threads = Vec::new();
        for number in 0..cluster.urls().len() {
            let options = cluster.options(number);
            let stopping = stopping.clone();
            threads.push(thread::spawn(move || build(number, options, &stopping)));
        }
        Self { stopping, threads }
    }

    /// Returns all that was signed. No call may have failed.
    pub fn stop(mut self) -> Vec<Digest> {
        self.stopping.store(true, Relaxed);
        let threads = self.threads.drain(..);
        threads
            .flat_map(|thread| thread.join().expect("a builder's call failed"))
            .collect()
    }
}

impl Drop for Builders {
    fn drop(&mut self) {
        self.stopping.store(true, Relaxed);
    }
}

#[tokio::main(flavor = "current_thread")]
async fn build(number: usize, options: Options, stopping: &AtomicBool) -> Vec<Digest> {
    let client = Client::new(options).unwrap();
    let mut signed = Vec::new();
    while !stopping.load(Relaxed) {
        let digest = Digest::of(format!("item {} of builder {number}", signed.len()));
        client.sign(SignRequest::digest(digest.0)).await.unwrap();
        signed.push(digest);
        tokio::time::sleep(PAUSE).await;
    }
    signed
}
