//! `signerd serve` under test: on loopback TCP, with a token.

use std::{fs, time::Duration};

use hyper::header::HeaderValue;
use pith_signer_core::{key_document, public_key::Signature};
use pith_signer_harness::{Authority, Daemon, Sandbox};

use crate::load::{Digest, RUNTIME};

pub struct Signer {
    /// The first has the data folder `signer-data`.
    pub daemons: Vec<Daemon>,
    pub authorization: HeaderValue,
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
        let token = fs::read_to_string(sandbox.path("bench.token")).unwrap();
        let mut signer = Self {
            daemons: Vec::new(),
            authorization: format!("Bearer {}", token.trim()).parse().unwrap(),
            sandbox,
        };
        signer.add_daemon("signer-data");
        (1..replicas).for_each(|replica| signer.add_daemon(&format!("replica-{replica}")));
        signer
    }

    pub fn add_daemon(&mut self, folder: &str) {
        let line = format!("signerd serve --config bench.toml --data {folder}");
        self.daemons.push(self.sandbox.start(&line));
    }

    pub fn address(&self, replica: usize) -> &str {
        self.daemons[replica].grpc.as_ref().unwrap()
    }

    pub fn stop(&mut self) {
        // The connections close on the runtime, which runs only when it is asked to.
        RUNTIME.block_on(async { tokio::time::sleep(Duration::from_millis(50)).await });
        self.daemons
            .drain(..)
            .for_each(|daemon| drop(daemon.stop()));
    }

    pub fn log_size(&self) -> u64 {
        self.sandbox.run("signerctl status --json").ok().json()["log_size"]
            .as_u64()
            .unwrap()
    }

    /// Each verifies, and the last is found in the log by its digest.
    pub fn require_logged(&self, samples: &[(Digest, Signature)]) {
        let document = self.daemons[0].get("/pith-signing-key.json");
        let history = key_document::read(document.text()).unwrap();
        for (digest, signature) in samples {
            let mut keys = history.keys().iter().rev();
            assert!(keys.any(|key| key.public.verifies(digest, signature)));
        }
        let last = pith_signer_core::digest::Digest(samples[samples.len() - 1].0);
        let proof = self.daemons[0].get(&format!("/log/proof/{last}"));
        assert_eq!(proof.status, 200);
    }
}
