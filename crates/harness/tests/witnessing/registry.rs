//! A registry with witnesses, and the steps that these tests share.

use std::ops::{Deref, DerefMut};

use pith_signer_harness::{Cluster, Run, Witness, documents, eventually};
use serde_json::Value;

pub const WITNESSES: &str = "[witnesses]\npolicy_file = 'policy.txt'\nevery = '1s'\n";

/// Its sandbox has `policy.txt`, and `keys.json` as it was at the start.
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

impl Registry {
    /// One replica on SQLite, which asks these witnesses and needs `threshold` of them.
    pub fn witnessed(threshold: usize, witnesses: &[Witness]) -> Self {
        Self::start(&[WITNESSES.into()], &Witness::policy(threshold, witnesses))
    }

    /// Each replica's settings end with its `tables`.
    pub fn start(tables: &[String], policy: &str) -> Self {
        let mut registry = Self::plan(tables, policy);
        registry.init().ok();
        (0..tables.len()).for_each(|number| registry.0.start(number));
        registry.ctl("key fetch SITE --out keys.json").ok();
        registry
    }

    pub fn plan(tables: &[String], policy: &str) -> Self {
        let cluster = Cluster::plan(tables);
        cluster.sandbox.write("policy.txt", policy);
        Self(cluster)
    }

    /// Two daemons on copies of one store, which has one entry. The second is not started.
    pub fn with_a_copy(tables: &str, policy: &str) -> Self {
        let mut registry = Self::plan(&[tables.into(), tables.into()], policy);
        registry.init().ok();
        registry.sandbox.run("cp -a r0 r1").ok();
        registry.0.start(0);
        registry.ctl("key fetch SITE --out keys.json").ok();
        registry
    }

    /// On the first replica, with its site in place of `SITE`, and the second's in place of `OTHER`.
    pub fn ctl(&self, arguments: &str) -> Run {
        let urls = self.urls();
        let arguments = arguments.replace("SITE", &urls[0]);
        self.signerctl(0, &arguments.replace("OTHER", &urls[urls.len() - 1]))
    }

    #[track_caller]
    pub fn sign_on(&self, replica: usize, document: &Value, file: &str) -> Value {
        self.sandbox.write("unsigned.json", document.to_string());
        let signed = self.signerctl(replica, "sign unsigned.json").ok();
        self.sandbox.write(file, &signed.stdout);
        signed.json()
    }

    /// Signs that numbered record into `NUMBER.json`.
    #[track_caller]
    pub fn sign(&self, number: u64) -> Value {
        self.sign_on(0, &documents::record(number), &format!("{number}.json"))
    }

    pub fn status(&self, replica: usize) -> Value {
        self.signerctl(replica, "status --json").ok().json()
    }

    #[track_caller]
    pub fn wait_until_witnessed(&self) {
        eventually("all of the log is witnessed", || {
            let status = self.status(0);
            status["witnessed_size"] == status["log_size"]
        });
    }

    #[track_caller]
    pub fn wait_for_problem(&self, replica: usize, words: &str) {
        eventually(&format!("status says {words}"), || {
            self.status(replica)["problems"].to_string().contains(words)
        });
    }

    #[track_caller]
    pub fn wait_until_well(&self) {
        eventually("status has no problem", || {
            self.status(0)["problems"][0].is_null()
        });
    }

    /// Under the policy, with `evidence` such as `--log SITE`.
    pub fn verify(&self, file: &str, evidence: &str) -> Run {
        self.ctl(&format!(
            "--json verify {file} --keys keys.json --policy policy.txt {evidence}"
        ))
    }

    /// Requires that it is valid.
    #[track_caller]
    pub fn witnessed_at(&self, file: &str, evidence: &str) -> String {
        let verdict = self.verify(file, evidence).ok().json();
        verdict["signatures"][0]["witnessed_at"]
            .as_str()
            .unwrap()
            .into()
    }

    /// Stops the first replica, takes the registry back, and starts it again. Returns what `prepare` said.
    #[track_caller]
    pub fn recover(&mut self, options: &str) -> Run {
        self.stop(0);
        self.sandbox.run("rm -f request approval").ok();
        let prepared = self.signerd(0, &format!("recovery prepare --out request {options}"));
        let prepared = prepared.ok();
        self.ctl("recovery sign request --key recovery.key --out approval --yes")
            .ok();
        self.signerd(0, "recovery apply approval --yes").ok();
        self.0.start(0);
        prepared
    }

    pub fn metrics(&self) -> String {
        self.daemon(0).probe("/metrics").text().into()
    }
}

pub fn digest_of(signed_record: &Value) -> &str {
    signed_record["canonical_sha256"].as_str().unwrap()
}
