//! `signerd serve` under test: on loopback TCP, called with a token through the client library.

use pith_signer_client::{Client, Options, SignRequest};
use pith_signer_core::{key_document, public_key::Signature};
use pith_signer_harness::{Authority, Daemon, Sandbox};

use crate::load::{Digest, RUNTIME, Service};

pub struct Signer {
    /// The first has the data folder `signer-data`.
    pub daemons: Vec<Daemon>,
    clients: Vec<Client>,
    tls: bool,
    pub sandbox: Sandbox,
}

impl Signer {
    pub fn plain() -> Self {
        Self::start(Sandbox::new(), "", false, 1)
    }

    /// `tables` go at the start of the settings.
    pub fn start(sandbox: Sandbox, tables: &str, tls: bool, replicas: usize) -> Self {
        let caller = sandbox
            .run("signerctl token new bench --allow digest")
            .ok()
            .stdout;
        Authority::new(&sandbox, "ca").issue(&sandbox, "server", "127.0.0.1");
        let certificate = if tls {
            "cert_file = 'server.pem'\nkey_file = 'server.key'"
        } else {
            ""
        };
        let settings = format!(
            "{tables}\n[seal]\nkey_file = 'seal.key'\n\
             [grpc]\nlisten = '127.0.0.1:0'\n{certificate}\n{caller}"
        );
        sandbox.write("bench.toml", settings);
        sandbox
            .run("signerd init --config bench.toml --origin bench.example --no-recovery")
            .ok();
        let mut signer = Self {
            daemons: Vec::new(),
            clients: Vec::new(),
            tls,
            sandbox,
        };
        signer.add_daemon("signer-data");
        (1..replicas).for_each(|replica| signer.add_daemon(&format!("replica-{replica}")));
        signer
    }

    pub fn add_daemon(&mut self, folder: &str) {
        let daemon = self.sandbox.start(&format!(
            "signerd serve --config bench.toml --data {folder}"
        ));
        let mut options = Options::new(&format!(
            "{}://{}",
            if self.tls { "https" } else { "http" },
            daemon.grpc.as_ref().unwrap()
        ));
        options.token_file = Some(self.sandbox.path("bench.token"));
        options.ca_file = Some(self.sandbox.path("ca.pem"));
        self.clients
            .push(RUNTIME.block_on(async { Client::new(options) }).unwrap());
        self.daemons.push(daemon);
    }

    pub fn stop(&mut self) {
        self.clients.clear();
        // The connections close on the runtime, which runs only when it is asked to.
        RUNTIME.block_on(async { tokio::time::sleep(std::time::Duration::from_millis(50)).await });
        self.daemons
            .drain(..)
            .for_each(|daemon| drop(daemon.stop()));
    }

    pub fn log_size(&self) -> u64 {
        self.sandbox.run("signerctl status --json").ok().json()["log_size"]
            .as_u64()
            .unwrap()
    }
}

impl Service for Signer {
    type Caller = Client;

    async fn caller(&self, number: usize) -> Client {
        self.clients[number % self.clients.len()].clone()
    }

    async fn sign(
        &self,
        client: &mut Client,
        digests: &[Digest],
        sampled: bool,
    ) -> Option<Signature> {
        let first = match digests {
            [digest] => client.sign(SignRequest::digest(*digest)).await.unwrap(),
            _ => {
                let mut answers = client
                    .sign_batch(digests.iter().copied().map(SignRequest::digest).collect())
                    .await
                    .unwrap();
                assert!(answers.iter().all(Result::is_ok));
                answers.swap_remove(0).unwrap()
            }
        };
        assert!(first.block_json.starts_with("{\"kind\":\"pith_receipt\""));
        sampled.then(|| Signature::from_slice(&first.signature).unwrap())
    }

    /// Each verifies, and the last is found in the log by its digest.
    fn verify(&self, samples: &[(Digest, Signature)]) {
        let history =
            key_document::read(self.daemons[0].get("/pith-signing-key.json").text()).unwrap();
        for (digest, signature) in samples {
            assert!(
                history
                    .keys()
                    .iter()
                    .rev()
                    .any(|key| key.public.verifies(digest, signature))
            );
        }
        let path = format!(
            "/log/proof/{}",
            pith_signer_core::digest::Digest(samples[samples.len() - 1].0)
        );
        assert!(
            self.daemons
                .iter()
                .any(|daemon| daemon.get(&path).status == 200)
        );
    }
}
