//! A real registry in a sandbox, with its settings in the data folder.

use std::{fs, ops::Deref, path::PathBuf};

use pith_signer_client::{Client, Options};
use pith_signer_core::digest::Digest;
use pith_signer_harness::{Authority, Daemon, Run, Sandbox, eventually};
use rustix::process::Signal;
use serde_json::Value;

use crate::calls::connect;

pub const SETTINGS: &str = "signer-data/signerd.toml";
pub const STORE: &str = "signer-data/store.sqlite";
pub const INIT: &str = "signerd init --origin registry.example --no-recovery";
pub const METRICS: &str = "[metrics]\nlisten = \"127.0.0.1:0\"\n";
pub const PLAIN: &str = "[grpc]\nlisten = \"127.0.0.1:0\"\n";
/// Follows [`PLAIN`]. [`Registry::certificates`] writes the files.
pub const TLS: &str = "cert_file = \"../server.pem\"\nkey_file = \"../server.key\"\nclient_ca_file = \"../clients.pem\"\n";

pub struct Registry(pub Sandbox);

impl Deref for Registry {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

/// A caller's entry in the settings. Its token is [`token_of`] its name.
pub fn token_caller(name: &str, allow: &str) -> String {
    let hash = Digest::of(token_of(name));
    format!("[[callers]]\nname = \"{name}\"\ntoken_sha256 = \"{hash}\"\nallow = [\"{allow}\"]\n")
}

pub fn cert_caller(name: &str, cert_name: &str, allow: &str) -> String {
    format!("[[callers]]\nname = \"{name}\"\ncert_name = \"{cert_name}\"\nallow = [\"{allow}\"]\n")
}

pub fn token_of(name: &str) -> String {
    format!("throwaway-token-of-{name}")
}

pub fn plain_client(daemon: &Daemon, name: &str) -> Client {
    connect(
        Options::new(&format!("http://{}", daemon.grpc.as_ref().unwrap()))
            .with_token(token_of(name)),
    )
}

/// Sends SIGHUP, and waits until the daemon has logged `outcome` once more.
pub fn reload(daemon: &Daemon, outcome: &str) {
    let before = daemon.log().matches(outcome).count();
    daemon.signal(Signal::HUP);
    eventually(outcome, || daemon.log().matches(outcome).count() > before);
}

pub fn files_in(folder: PathBuf) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files_in(path)
            } else {
                vec![path]
            }
        })
        .filter(|path| path.is_file())
        .collect()
}

impl Registry {
    /// Nothing is made yet.
    pub fn unborn(settings: &str) -> Self {
        let registry = Self(Sandbox::new());
        registry.write(SETTINGS, settings);
        registry
    }

    pub fn new(settings: &str) -> Self {
        let registry = Self::unborn(settings);
        registry.run(INIT).ok();
        registry
    }

    /// With TLS, and a caller whose certificate is in `builder.pem`.
    pub fn with_a_certified_builder() -> Self {
        let registry = Self::new(
            &[
                PLAIN,
                TLS,
                &cert_caller("builder", "builder.example", "record"),
            ]
            .concat(),
        );
        registry
            .certificates()
            .issue(&registry, "builder", "builder.example");
        registry
    }

    /// Its one recovery key is in `recovery.key`.
    pub fn recoverable() -> Self {
        let registry = Self::unborn(METRICS);
        registry
            .run("signerctl recovery keygen --out recovery.key")
            .ok();
        registry
            .run("signerd init --origin registry.example --recovery-key recovery.key.pub")
            .ok();
        registry
    }

    pub fn serve(&self) -> Daemon {
        self.start("signerd serve")
    }

    /// What a line such as `signerd serve` printed instead of serving.
    #[track_caller]
    pub fn fails_to_start(&self, line: &str, saying: &str) {
        let log = self
            .start_command(self.command(&format!("{line} --http 127.0.0.1:0")))
            .map(|daemon| daemon.log());
        assert!(
            log.as_ref().is_err_and(|log| log.contains(saying)),
            "no {saying:?} in {log:?}"
        );
    }

    /// Gives the daemon a certificate under `servers.pem`. Returns the CA in `clients.pem`.
    pub fn certificates(&self) -> Authority {
        Authority::new(self, "servers").issue(self, "server", "127.0.0.1");
        Authority::new(self, "clients")
    }

    /// With the client certificate in `FILE.pem`, if one is named.
    pub fn tls_options(&self, daemon: &Daemon, file: Option<&str>) -> Options {
        let mut options = Options::new(&format!("https://{}", daemon.grpc.as_ref().unwrap()));
        options.ca_file = Some(self.path("servers.pem"));
        options.cert_file = file.map(|file| self.path(format!("{file}.pem")));
        options.key_file = file.map(|file| self.path(format!("{file}.key")));
        options
    }

    /// Signs a record for each number, on the daemon's own socket.
    pub fn sign(&self, numbers: std::ops::Range<u64>) -> Run {
        let records: String = numbers
            .map(|number| format!("{{\"number\":{number}}}\n"))
            .collect();
        self.run_with_input("signerctl sign -", records)
    }

    pub fn verify(&self, signed: &Run, daemon: &Daemon) -> Run {
        self.run_with_input(
            &format!("signerctl verify - --keys {}", daemon.url),
            &signed.stdout,
        )
    }

    pub fn status(&self) -> Value {
        self.run("signerctl status --json").json()
    }

    pub fn mirror(&self, daemon: &Daemon, folder: &str) -> Run {
        self.run(&format!(
            "signerctl log audit {} --mirror {folder} --json",
            daemon.url
        ))
    }

    /// Deletes everything but the settings and the seal key, which an operator keeps elsewhere.
    pub fn lose_data_folder(&self) {
        for path in files_in(self.path("signer-data")) {
            if !path.ends_with("signerd.toml") && !path.ends_with("seal.key") {
                fs::remove_file(path).unwrap();
            }
        }
    }
}
