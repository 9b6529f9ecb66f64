//! A registry whose callers are `builder` and the operator, and the steps that these tests share.

use std::ops::{Deref, DerefMut, Range};

use pith_signer_harness::{Cluster, Run, documents};
use serde_json::Value;

pub struct Registry(pub Cluster);

impl Deref for Registry {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.0
    }
}

impl DerefMut for Registry {
    fn deref_mut(&mut self) -> &mut Cluster {
        &mut self.0
    }
}

pub fn records(numbers: Range<u64>) -> String {
    let line = |number| format!("{}\n", documents::record(number));
    numbers.map(line).collect()
}

pub fn digest(number: u64) -> String {
    documents::digest(&documents::record(number)).to_string()
}

impl Registry {
    /// One replica, on SQLite.
    pub fn new() -> Self {
        Self(Cluster::serving(&[String::new()]))
    }

    /// On the first replica, with its site in place of `SITE`.
    pub fn ctl(&self, arguments: &str) -> Run {
        self.signerctl(0, &arguments.replace("SITE", &self.urls()[0]))
    }

    /// Signs JSON Lines with the token in that file, through any replica.
    pub fn sign_with(&self, token_file: &str, first_replica: usize, documents: &str) -> Run {
        let servers = self.options(first_replica).servers.join(",");
        let line = format!("signerctl sign - --server {servers} --token-file {token_file}");
        self.sandbox.run_with_input(&line, documents)
    }

    /// Signs these numbered records as `builder`, into a file.
    #[track_caller]
    pub fn sign(&self, numbers: Range<u64>, file: &str) -> Vec<Value> {
        let signed = self.sign_with("builder.token", 0, &records(numbers)).ok();
        self.sandbox.write(file, &signed.stdout);
        signed.json_lines()
    }

    #[track_caller]
    pub fn retract(&self, number: u64) {
        let digest = digest(number);
        self.ctl(&format!(
            "log retract --digest {digest} --reason stolen --yes"
        ))
        .ok();
    }

    pub fn status(&self) -> Value {
        self.ctl("status --json").ok().json()
    }

    pub fn active_key(&self) -> String {
        self.status()["active_key_id"].as_str().unwrap().into()
    }

    /// With every replica stopped. It starts the first again.
    #[track_caller]
    pub fn recover(&mut self, options: &str) -> Run {
        self.sandbox.run("rm -f request approval").ok();
        let prepared = self.signerd(0, &format!("recovery prepare --out request {options}"));
        let prepared = prepared.ok();
        self.ctl("recovery sign request --key recovery.key --out approval --yes")
            .ok();
        self.signerd(0, "recovery apply approval --yes").ok();
        self.start(0);
        prepared
    }

    /// Requires that each document in the file is refused as retracted, from `keys.json` alone.
    #[track_caller]
    pub fn assert_retracted(&self, file: &str) {
        let verdicts = self
            .ctl(&format!("--json verify {file} --keys keys.json"))
            .exits(1);
        for verdict in verdicts.json_lines() {
            assert!(
                verdict["problems"].to_string().contains("was retracted"),
                "{verdict}"
            );
        }
    }
}
