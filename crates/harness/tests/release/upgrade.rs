//! Whatever a release's own programs have just stored, today's open whole and carry on from.

use pith_signer_harness::{Daemon, Postgres, Release, Run, Sandbox, documents};
use serde_json::Value;

const KEY_FILE: &str = "seal.key_file = 'seal.key'\n";
const PASSPHRASE: &str = "seal.passphrase_file = 'passphrase'\n";

/// A stopped registry that only released programs have touched, and an auditor's files for it.
struct Stored {
    sandbox: Sandbox,
    /// As `log list` gave them.
    entries: Vec<Value>,
}

#[test]
#[ignore = "needs the released programs"]
fn a_data_folder_opens_under_a_key_file_or_a_passphrase() {
    for release in Release::all() {
        for seal in [KEY_FILE, PASSPHRASE] {
            Stored::by(&release, seal).carries_on();
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL and the released programs"]
fn a_database_opens_under_a_key_file_or_a_passphrase() {
    for release in Release::all() {
        for seal in [KEY_FILE, PASSPHRASE] {
            let database = Postgres::new();
            let settings = format!("{seal}{}", database.settings("postgres"));
            Stored::by(&release, &settings).carries_on();
        }
    }
}

#[test]
#[ignore = "needs the released programs"]
fn a_backup_is_restored_and_catches_up_with_the_mirror() {
    for release in Release::all() {
        let stored = Stored::by(&release, KEY_FILE);
        stored.sandbox.run("rm -r signer-data").ok();
        stored.run("signerd restore backup --log mirror --yes").ok();
        stored.carries_on();
    }
}

#[test]
#[ignore = "needs PostgreSQL and the released programs"]
fn a_backup_or_a_data_folder_goes_into_postgres() {
    for release in Release::all() {
        for is_restored in [true, false] {
            let stored = Stored::by(&release, KEY_FILE);
            let database = Postgres::new();
            let settings = format!("{KEY_FILE}{}", database.settings("postgres"));
            stored.sandbox.write("signerd.toml", settings);
            if is_restored {
                stored.sandbox.run("rm -r signer-data").ok();
                stored.run("signerd restore backup --log mirror --yes").ok();
            } else {
                stored.run("signerd move-store --yes").ok();
            }
            stored.carries_on();
        }
    }
}

#[test]
#[ignore = "needs the released programs"]
fn a_prepared_recovery_is_applied_whichever_version_approves_it() {
    for release in Release::all() {
        let stored = Stored::by(&release, KEY_FILE);
        stored.sandbox.run("rm seal.key").ok();
        stored
            .run("released-signerd recovery prepare --new-seal-key --out request.json")
            .ok();
        for holder in ["released-signerctl", "signerctl"] {
            let files = format!("--key recovery.key --out {holder}.json");
            stored
                .run(&format!(
                    "{holder} recovery sign request.json {files} --yes"
                ))
                .ok();
        }
        stored
            .run("signerd recovery apply released-signerctl.json signerctl.json --yes")
            .ok();
        let daemon = stored.serve("signerd");
        let entries = stored.entries("signerctl");
        assert!(entries.len() > stored.entries.len());
        assert!(entries.starts_with(&stored.entries));
        stored.signs_and_passes_audits(&daemon);
    }
}

#[test]
#[ignore = "needs the released programs"]
fn an_auditors_keys_proofs_and_mirror_are_read_offline() {
    for release in Release::all() {
        let stored = Stored::by(&release, KEY_FILE);
        let verify = "signerctl verify signed.jsonl --keys keys.json";
        stored.run(verify).exits(3);
        stored.run(&format!("{verify} --proof proofs")).ok();
        stored.run(&format!("{verify} --log mirror")).ok();
        let audit = stored.run("signerctl --json log audit mirror --keys keys.json");
        assert_eq!(audit.ok().json()["log_size"], stored.entries.len());
    }
}

impl Stored {
    /// It has more than a tile of entries, a revoked key, and a rollover that is still pending.
    fn by(release: &Release, settings: &str) -> Self {
        let mut sandbox = Sandbox::new();
        release.install(&mut sandbox);
        sandbox.write("signerd.toml", settings);
        sandbox.write("passphrase", "a passphrase for this test\n");
        sandbox.run("chmod 600 passphrase").ok();
        let records = (0..300).map(|number| format!("{}\n", documents::record(number)));
        sandbox.write("records.jsonl", records.collect::<String>());
        let mut stored = Self {
            sandbox,
            entries: Vec::new(),
        };
        let ctl = |arguments: &str| stored.run(&format!("released-signerctl {arguments}")).ok();

        ctl("recovery keygen --out recovery.key");
        stored
            .run("released-signerd init --origin registry.example --recovery-key recovery.key.pub")
            .ok();
        let daemon = stored.serve("released-signerd");
        let site = &daemon.url;
        let signed = ctl("sign records.jsonl").json_lines();
        stored
            .sandbox
            .write("signed.jsonl", format!("{}\n{}\n", signed[0], signed[299]));
        let first_key = signed[0]["receipt"]["key_id"].as_str().unwrap();
        ctl("key rotate --now --yes");
        ctl(&format!("key revoke {first_key} --reason drill --yes"));
        ctl("key rotate --in 14d --yes");
        ctl("sign --raw records.jsonl");
        ctl(&format!("key fetch {site} --out keys.json"));
        ctl(&format!(
            "log audit {site} --keys keys.json --mirror mirror"
        ));
        let proofs = ctl(&format!("log proof signed.jsonl --log {site}"));
        stored.sandbox.write("proofs", proofs.stdout);
        stored.run("released-signerd backup backup").ok();
        stored.entries = stored.entries("released-signerctl");
        daemon.stop();
        stored
    }

    fn carries_on(&self) {
        self.run("signerd check").ok();
        let daemon = self.serve("signerd");
        let entries = self.entries("signerctl");
        assert_eq!(entries, self.entries);
        let fetch = format!("signerctl --json key fetch {} --out keys.json", daemon.url);
        assert_eq!(self.run(&fetch).ok().json()["changed"], false);
        self.run("signerctl sign --raw backup").ok();
        self.run("signerctl key cancel --yes").ok();
        self.signs_and_passes_audits(&daemon);
        daemon.stop();
        self.run("signerd check").ok();
    }

    /// Both versions take turns with one key file and one mirror.
    fn signs_and_passes_audits(&self, daemon: &Daemon) {
        let site = &daemon.url;
        for signerctl in ["signerctl", "released-signerctl", "signerctl"] {
            let ctl = |arguments: &str| self.run(&format!("{signerctl} {arguments}")).ok();
            ctl("key rotate --now --yes");
            self.sandbox
                .write("new.json", ctl("sign --raw records.jsonl").stdout);
            ctl(&format!("key fetch {site} --out keys.json"));
            ctl(&format!(
                "log audit {site} --keys keys.json --mirror mirror"
            ));
            ctl("verify signed.jsonl new.json --keys keys.json --log mirror");
        }
    }

    /// With the fields that every release prints.
    fn entries(&self, signerctl: &str) -> Vec<Value> {
        let fields = [
            "index",
            "time",
            "kind",
            "key_id",
            "sha256",
            "signature_b64",
            "caller",
        ];
        let list = self.run(&format!("{signerctl} --json log list")).ok();
        let released_part = |entry: &Value| fields.iter().map(|name| entry[name].clone()).collect();
        list.json_lines().iter().map(released_part).collect()
    }

    fn serve(&self, signerd: &str) -> Daemon {
        self.sandbox
            .start(&format!("{signerd} serve --config signerd.toml"))
    }

    /// Gives either `signerd` its settings.
    fn run(&self, line: &str) -> Run {
        self.sandbox
            .run(&line.replacen("signerd ", "signerd --config signerd.toml ", 1))
    }
}
