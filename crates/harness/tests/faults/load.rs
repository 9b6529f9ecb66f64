//! The builders that sign throughout a run, and the auditors that watch its checkpoints.

use std::{
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Duration,
};

use pith_signer_client::{Client, Error, Options, SignRequest, SignResponse};
use pith_signer_core::{digest::Digest, log::Checkpoint, public_key::Signature};
use pith_signer_harness::{Reply, eventually};
use rand::{RngExt, rngs::StdRng};

use crate::checker::{Acknowledged, Evidence};

/// A client stays with the replica that it failed over to. A new one goes back to its own, so that
/// every replica keeps signing.
const CALLS_PER_CLIENT: usize = 5;

/// What the threads of a run share.
#[derive(Default)]
pub struct Load {
    evidence: Mutex<Evidence>,
    stopped: AtomicBool,
}

impl Load {
    pub fn evidence(&self) -> MutexGuard<'_, Evidence> {
        self.evidence.lock().unwrap()
    }

    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    #[track_caller]
    pub fn wait_for_a_signature(&self) {
        let before = self.evidence().signatures.len();
        eventually("a client gets a signature", || {
            self.evidence().signatures.len() > before
        });
    }

    /// Signs single digests and small batches, with up to `pause` between calls.
    pub fn build(&self, options: &Options, pause: Duration, mut random: StdRng) {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        runtime.block_on(async {
            while !self.is_stopped() {
                let client = Client::new(options.clone()).unwrap();
                for _ in (0..CALLS_PER_CLIENT).take_while(|_| !self.is_stopped()) {
                    let count = if random.random_ratio(1, 4) {
                        random.random_range(2..=12)
                    } else {
                        1
                    };
                    let digests: Vec<_> = (0..count).map(|_| Digest(random.random())).collect();
                    let answers = sign(&client, &digests).await;
                    self.record(&digests, answers);
                    tokio::time::sleep(pause.mul_f64(random.random())).await;
                }
            }
        });
    }

    fn record(&self, digests: &[Digest], answers: Result<Vec<SignResponse>, Error>) {
        let acknowledged = |(&digest, answer): (&Digest, SignResponse)| Acknowledged {
            index: answer.log_index,
            digest,
            signature: Signature::from_slice(&answer.signature).unwrap(),
            time: answer.signed_at.parse().unwrap(),
            key_id: answer.key_id,
        };
        match answers {
            Ok(answers) => self
                .evidence()
                .signatures
                .extend(digests.iter().zip(answers).map(acknowledged)),
            Err(error) => {
                println!("a call failed: {error}");
                self.evidence().failed_calls += 1;
            }
        }
    }

    /// Keeps each new checkpoint that one replica serves.
    pub fn watch(&self, site: &str) {
        let agent = Reply::agent();
        let mut last = None;
        while !self.is_stopped() {
            if let Ok(mut reply) = agent.get(format!("{site}/log/checkpoint")).call()
                && reply.status() == 200
                && let Ok(text) = reply.body_mut().read_to_string()
            {
                let head = text.parse::<Checkpoint>().unwrap().head();
                if last.replace(head) != Some(head) {
                    self.evidence().checkpoints.push(head);
                }
            }
            thread::sleep(Duration::from_millis(40));
        }
    }
}

async fn sign(client: &Client, digests: &[Digest]) -> Result<Vec<SignResponse>, Error> {
    let request = |digest: &Digest| SignRequest::digest(digest.0);
    match digests {
        [only] => Ok(vec![client.sign(request(only)).await?]),
        _ => client
            .sign_batch(digests.iter().map(request).collect())
            .await?
            .into_iter()
            .collect(),
    }
}
