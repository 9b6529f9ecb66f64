//! A real registry whose keys are in a service of the test's own.

use std::{
    fs,
    ops::{Deref, Range},
};

use pith_signer_harness::{Daemon, Postgres, Run, Sandbox, eventually};
use serde_json::Value;

use crate::service::{Place, Service};

pub const SETTINGS: &str = "signer-data/signerd.toml";
pub const INIT: &str = "signerd init --origin registry.example --recovery-key recovery.key.pub";

#[derive(Clone, Copy, PartialEq)]
pub enum Store {
    Sqlite,
    Postgres,
}

pub struct Registry {
    pub service: Service,
    database: Option<Postgres>,
    pub sandbox: Sandbox,
}

impl Deref for Registry {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Registry {
    pub fn new(place: Place, store: Store) -> Self {
        let registry = Self::unborn(place, store);
        registry.run(INIT).ok();
        registry
    }

    /// It has its settings and a recovery key, and no store.
    pub fn unborn(place: Place, store: Store) -> Self {
        let mut sandbox = Sandbox::new();
        sandbox
            .run("signerctl recovery keygen --out recovery.key")
            .ok();
        let registry = Self {
            service: Service::start(place, &mut sandbox),
            database: (store == Store::Postgres).then(Postgres::new),
            sandbox,
        };
        registry.configure(&(place.choice() + &registry.service.settings()));
        registry
    }

    /// With all that the settings say of custody.
    pub fn configure(&self, custody: &str) {
        let store = self
            .database
            .as_ref()
            .map(|server| server.settings("postgres"));
        let store = store.unwrap_or_default();
        self.write(
            SETTINGS,
            format!("{custody}{store}[metrics]\nlisten = '127.0.0.1:0'\n"),
        );
    }

    pub fn serve(&self) -> Daemon {
        self.start("signerd serve")
    }

    /// Signs a record for each number. A refusal is tried again for some seconds.
    pub fn sign(&self, numbers: Range<u64>) -> Run {
        let records: String = numbers
            .map(|number| format!("{{\"number\":{number}}}\n"))
            .collect();
        self.run_with_input("signerctl sign -", records)
    }

    pub fn verify(&self, signed: &Run, daemon: &Daemon) -> Run {
        let site = &daemon.url;
        let line = format!("signerctl verify - --keys {site} --log {site} --require-logged");
        self.run_with_input(&line, &signed.stdout)
    }

    pub fn audit(&self, daemon: &Daemon) -> Value {
        let line = format!("signerctl log audit {} --mirror mirror --json", daemon.url);
        self.run(&line).ok().json()
    }

    pub fn active_key(&self) -> String {
        let status = self.run("signerctl status --json").json();
        status["active_key_id"].as_str().unwrap().into()
    }

    pub fn lose_store(&self) {
        if let Some(server) = &self.database {
            server.sql(
                "postgres",
                "DROP SCHEMA public CASCADE; CREATE SCHEMA public",
            );
        }
        for end in ["", "-wal", "-shm"] {
            let _ = fs::remove_file(self.path(format!("signer-data/store.sqlite{end}")));
        }
    }

    /// With the daemon stopped.
    pub fn recover(&self) {
        let _ = ["request.json", "approval.json"].map(|file| fs::remove_file(self.path(file)));
        self.run("signerd recovery prepare --out request.json").ok();
        self.run(
            "signerctl recovery sign request.json --key recovery.key --out approval.json --yes",
        )
        .ok();
        self.run("signerd recovery apply approval.json --yes").ok();
    }

    /// Each private key as a backup has it.
    pub fn backed_up_keys(&self) -> Vec<Vec<u8>> {
        let _ = fs::remove_file(self.path("keys.backup"));
        self.run("signerd backup keys.backup").ok();
        let backup = rusqlite::Connection::open(self.path("keys.backup")).unwrap();
        let mut query = backup.prepare("SELECT wrapped FROM private_keys").unwrap();
        let rows = query.query_map([], |row| row.get(0)).unwrap();
        rows.map(Result::unwrap).collect()
    }

    #[track_caller]
    pub fn wait_for_key_count(&self, count: usize) {
        eventually("the spent keys are destroyed", || {
            self.service.key_count() == count
        });
    }
}

/// Until `/readyz` has this text. It says `ready` when it is.
#[track_caller]
pub fn wait_for(daemon: &Daemon, text: &str) {
    eventually(text, || {
        let reply = daemon.probe("/readyz");
        reply.text().contains(text) && (reply.status == 200) == (text == "ready")
    });
}
