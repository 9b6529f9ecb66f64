//! A daemon on the default data folder of its own sandbox, and the steps that most journeys share.

use std::{fmt::Display, ops::Deref};

use data_encoding::HEXLOWER;
use pith_signer_harness::{Daemon, Run, Sandbox, documents};
use pith_signer_secrets::private_key::PrivateKey;
use serde_json::Value;

/// The key that a test holds, as a registry that signed before the daemon did, or as a thief.
pub const SEED: [u8; 32] = [0xa7; 32];
pub const KEY_ID: &str = "pith-v1-2026-05";
pub const IMPORT: &str = "--import-key seed.hex --key-id pith-v1-2026-05";

pub struct Registry {
    pub daemon: Daemon,
    pub sandbox: Sandbox,
}

pub fn held_key() -> PrivateKey {
    PrivateKey::from_seed(&SEED)
}

/// A sandbox with the file that [`IMPORT`] names.
pub fn with_seed() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("seed.hex", HEXLOWER.encode(&SEED));
    sandbox
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is not text"))
}

pub fn json_lines(documents: impl IntoIterator<Item = impl Display>) -> String {
    documents
        .into_iter()
        .map(|document| format!("{document}\n"))
        .collect()
}

impl Deref for Registry {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Registry {
    pub fn start(sandbox: Sandbox, line: &str) -> Self {
        Self {
            daemon: sandbox.start(line),
            sandbox,
        }
    }

    pub fn trial() -> Self {
        Self::start(Sandbox::new(), "signerd dev")
    }

    /// A trial whose first key is [`held_key`].
    pub fn imported() -> Self {
        Self::start(with_seed(), &format!("signerd dev {IMPORT}"))
    }

    /// Not a trial, so the minimum lead and the caching apply.
    pub fn live() -> Self {
        let sandbox = Sandbox::new();
        sandbox
            .run("signerd init --origin registry.example --no-recovery")
            .ok();
        Self::start(sandbox, "signerd serve")
    }

    /// A trial with the caller `builder`, whose entry ends with `settings`, and the options to call as it.
    pub fn with_builder(settings: &str) -> (Self, String) {
        let sandbox = Sandbox::new();
        let caller = sandbox
            .run("signerctl token new builder --allow record")
            .ok()
            .stdout;
        sandbox.write(
            "signerd.toml",
            format!("[grpc]\nlisten = \"127.0.0.1:0\"\n{caller}{settings}"),
        );
        let registry = Self::start(sandbox, "signerd dev --config signerd.toml");
        let options = format!(
            "--server http://{} --token-file builder.token",
            registry.daemon.grpc.as_ref().unwrap()
        );
        (registry, options)
    }

    /// Stops a trial, and serves it again beside a copy, so that their logs can part.
    pub fn split(self) -> (Self, Self) {
        let Self { daemon, sandbox } = self;
        let other = Sandbox::new();
        daemon.stop();
        other
            .run(&format!(
                "cp -a {} .",
                sandbox.path("signer-data").display()
            ))
            .ok();
        (
            Self::start(sandbox, "signerd dev"),
            Self::start(other, "signerd dev"),
        )
    }

    /// Runs `signerctl`, with the site's URL in place of `SITE`.
    pub fn ctl(&self, arguments: &str) -> Run {
        self.run(&format!(
            "signerctl {}",
            arguments.replace("SITE", &self.daemon.url)
        ))
    }

    #[track_caller]
    pub fn sign(&self, document: &Value) -> Value {
        self.run_with_input("signerctl sign -", document.to_string())
            .ok()
            .json()
    }

    /// Signs these numbered records into a file of JSON Lines.
    #[track_caller]
    pub fn sign_records(&self, numbers: impl IntoIterator<Item = u64>, file: &str) -> Vec<Value> {
        let records = json_lines(numbers.into_iter().map(documents::record));
        let signed = self.run_with_input("signerctl sign -", records).ok();
        self.write(file, &signed.stdout);
        signed.json_lines()
    }

    /// A record, its event and its bundle, which are three log entries.
    #[track_caller]
    pub fn sign_family(&self, number: u64) -> [Value; 3] {
        let record = self.sign(&documents::record(number));
        let events = [self.sign(&documents::event(&record))];
        let bundle = self.sign(&documents::bundle(&record, &events));
        let [event] = events;
        [record, event, bundle]
    }

    pub fn status(&self) -> Value {
        self.ctl("status --json").ok().json()
    }

    pub fn log_size(&self) -> u64 {
        self.status()["log_size"].as_u64().unwrap()
    }

    /// Through `log list`, with these options.
    pub fn entries(&self, options: &str) -> Vec<Value> {
        self.ctl(&format!("log list --json {options}"))
            .ok()
            .json_lines()
    }

    pub fn key_document(&self) -> Value {
        self.daemon.get("/pith-signing-key.json").json()
    }

    pub fn save_keys(&self, file: &str) {
        self.write(file, self.daemon.get("/pith-signing-key.json").body);
    }

    /// The status of each key, oldest first.
    pub fn key_statuses(&self) -> Vec<String> {
        self.ctl("key list --json")
            .ok()
            .json_lines()
            .iter()
            .map(|key| text(&key["status"]).into())
            .collect()
    }

    #[track_caller]
    pub fn rotate_now(&self) -> Value {
        self.ctl("key rotate --now --yes --json").ok().json()
    }

    #[track_caller]
    pub fn revoke(&self, key_id: &str) -> Value {
        self.ctl(&format!("key revoke {key_id} --reason leaked --yes --json"))
            .ok()
            .json()
    }
}
