//! A running registry, and ways to give it a past.

use std::{ops::Range, path::Path};

use pith_signer_client::SignRequest;
use pith_signer_core::digest::Digest;
use pith_signer_harness::{Daemon, Run, Sandbox, documents, repository};
use serde_json::Value;

/// The reason for the revocation in [`Registry::with_a_past`].
pub const MARKUP: &str =
    r#"</q><script>document.title='run'</script><img src=/x onerror="run()"> &amp;"#;

pub struct Registry {
    pub daemon: Daemon,
    pub sandbox: Sandbox,
}

/// What [`Registry::fill`] has signed at this index.
pub fn digest_at(index: u64) -> Digest {
    Digest::of(index.to_string())
}

pub fn python(sandbox: &Sandbox, script: impl AsRef<Path>, arguments: &str) -> Run {
    let mut command = sandbox.command("python3 -B");
    Run::of(
        command
            .arg(repository().join(script))
            .args(arguments.split_whitespace()),
        b"",
    )
}

impl Registry {
    /// Its log holds `create` alone.
    pub fn new() -> Self {
        Self::in_sandbox(Sandbox::new())
    }

    /// With any settings that it has.
    pub fn in_sandbox(sandbox: Sandbox) -> Self {
        sandbox
            .run("signerd init --origin registry.example --no-recovery")
            .ok();
        Self {
            daemon: sandbox.start("signerd serve"),
            sandbox,
        }
    }

    /// Its history has all six actions. Its keys are retired, cancelled, revoked, retired by a
    /// recovery, active and next, and those that signed have left `first.json`, `revoked.json`,
    /// `recovered.json` and `active.json`.
    pub fn with_a_past() -> Self {
        let sandbox = Sandbox::new();
        for holder in ["a", "b", "c"] {
            sandbox
                .run(&format!("signerctl recovery keygen --out {holder}"))
                .ok();
        }
        sandbox
            .run("signerd init --origin registry.example --recovery-key a.pub b.pub c.pub")
            .ok();
        let registry = Self {
            daemon: sandbox.start("signerd serve"),
            sandbox,
        };
        registry.sign(1, "first.json");
        for change in ["rotate --in 30d", "cancel", "rotate --now"] {
            registry.change_keys(change);
        }
        registry.sign(2, "revoked.json");
        registry.revoke_active(MARKUP);
        registry.sign(3, "recovered.json");

        let Self { daemon, sandbox } = registry;
        daemon.stop();
        sandbox.run("signerd recovery prepare --out request").ok();
        for holder in ["a", "c"] {
            sandbox
                .run(&format!(
                    "signerctl recovery sign request --key {holder} --out {holder}.ok --yes"
                ))
                .ok();
        }
        sandbox.run("signerd recovery apply a.ok c.ok --yes").ok();
        let registry = Self {
            daemon: sandbox.start("signerd serve"),
            sandbox,
        };
        registry.sign(4, "active.json");
        registry.change_keys("rotate --in 30d");
        registry
    }

    pub fn document(&self) -> Value {
        self.daemon.get("/pith-signing-key.json").json()
    }

    /// A text member of the key document, by its JSON pointer.
    pub fn published(&self, pointer: &str) -> String {
        self.document()
            .pointer(pointer)
            .and_then(Value::as_str)
            .unwrap()
            .into()
    }

    pub fn pin(&self) -> String {
        let status = self.sandbox.run("signerctl status --json").json();
        status["pin"].as_str().unwrap().into()
    }

    pub fn change_keys(&self, change: &str) {
        self.sandbox
            .run(&format!("signerctl key {change} --yes"))
            .ok();
    }

    pub fn revoke_active(&self, reason: &str) {
        let mut command = self.sandbox.command("signerctl key revoke --yes --reason");
        Run::of(command.arg(reason).arg(self.published("/key_id")), b"").ok();
    }

    pub fn sign(&self, record: u64, file: &str) {
        let signed = self
            .sandbox
            .run_with_input("signerctl sign -", documents::record(record).to_string());
        self.sandbox.write(file, signed.ok().stdout);
    }

    pub fn saved(&self, file: &str) -> Value {
        serde_json::from_str(&self.sandbox.read(file)).unwrap()
    }

    /// Appends the entries with these indexes.
    pub fn fill(&self, indexes: Range<u64>) {
        let indexes: Vec<_> = indexes.collect();
        tokio::runtime::Runtime::new().unwrap().block_on(async {
            let client = self.daemon.client();
            for batch in indexes.chunks(4096) {
                let requests = batch
                    .iter()
                    .map(|&index| SignRequest::digest(digest_at(index).0));
                let replies = client.sign_batch(requests.collect()).await.unwrap();
                assert!(
                    replies
                        .into_iter()
                        .map(|reply| reply.unwrap().log_index)
                        .eq(batch.iter().copied())
                );
            }
        });
    }
}
