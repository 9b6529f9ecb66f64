//! The builders that sign throughout a run, and the auditors that watch its checkpoints.

use std::{
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use pith_signer_client::{Client, Error, Options, SignRequest, SignResponse};
use pith_signer_core::{digest::Digest, log::Checkpoint, public_key::Signature};
use pith_signer_harness::{Reply, eventually};
use rand::{RngExt, rngs::StdRng};

use crate::checker::{Acknowledged, Evidence};

pub const BUILDERS: usize = 3;
/// A client stays with the replica that it failed over to. A new one goes back to its own, so that
/// every replica keeps signing.
const CALLS_PER_CLIENT: usize = 5;

/// What the threads of a run share.
pub struct Load {
    evidence: Mutex<Evidence>,
    progress: Mutex<Progress>,
    stopped: AtomicBool,
}

#[derive(Clone, Copy, Default)]
pub struct Delays {
    /// The longest time in which no builder got a signature.
    pub pause: Duration,
    /// The longest call, with the client's retries.
    pub call: Duration,
}

struct Progress {
    /// When each builder made the last call that was answered with signatures.
    answered: [Option<Instant>; BUILDERS],
    last_signature: Instant,
    worst: Delays,
}

impl Progress {
    fn add_call(&mut self, builder: usize, made: Instant, is_signed: bool) {
        self.worst.call = self.worst.call.max(made.elapsed());
        if is_signed {
            self.worst.pause = self.worst.pause.max(self.last_signature.elapsed());
            self.last_signature = Instant::now();
            self.answered[builder] = Some(made);
        }
    }
}

impl Load {
    pub fn new() -> Self {
        let progress = Progress {
            answered: [None; BUILDERS],
            last_signature: Instant::now(),
            worst: Delays::default(),
        };
        Self {
            evidence: Mutex::default(),
            progress: Mutex::new(progress),
            stopped: AtomicBool::default(),
        }
    }

    pub fn evidence(&self) -> MutexGuard<'_, Evidence> {
        self.evidence.lock().unwrap()
    }

    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(Relaxed)
    }

    /// Until some builder gets an answer to a call that it makes from now on.
    #[track_caller]
    pub fn wait_for_a_builder(&self) {
        let now = Some(Instant::now());
        eventually("a builder gets a signature", || {
            self.progress().answered.iter().any(|made| *made > now)
        });
    }

    #[track_caller]
    pub fn wait_for_every_builder(&self) {
        let now = Some(Instant::now());
        eventually("every builder gets a signature", || {
            self.progress().answered.iter().all(|made| *made > now)
        });
    }

    /// The worst since it was last called.
    pub fn take_delays(&self) -> Delays {
        std::mem::take(&mut self.progress().worst)
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap()
    }

    /// Signs single digests and small batches, with up to `rest` between calls.
    pub fn build(&self, builder: usize, options: &Options, rest: Duration, mut random: StdRng) {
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
                    let made = Instant::now();
                    let answers = sign(&client, &digests).await;
                    self.progress().add_call(builder, made, answers.is_ok());
                    self.record(&digests, answers);
                    tokio::time::sleep(rest.mul_f64(random.random())).await;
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
    pub fn watch(&self, site: &str, rest: Duration) {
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
            thread::sleep(rest.max(Duration::from_millis(40)));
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
