//! One daemon on SQLite that keeps its address, and the steps that these tests share.

use std::ops::Range;

use pith_signer_harness::{Cluster, Run, documents};

pub fn serving() -> Cluster {
    Cluster::serving(&[String::new()])
}

pub trait Registry {
    /// Signs these numbered records into a file of JSON Lines.
    fn sign(&self, replica: usize, numbers: Range<u64>, file: &str);
    /// Runs `signerctl` as someone who has no daemon.
    fn auditor(&self, arguments: &str) -> Run;
    fn active_key(&self, replica: usize) -> String;
    /// Whether an audit has accused the registry in the folder `mirror`.
    fn has_evidence(&self) -> bool;
}

impl Registry for Cluster {
    fn sign(&self, replica: usize, numbers: Range<u64>, file: &str) {
        let records = numbers.map(|number| format!("{}\n", documents::record(number)));
        self.sandbox.write(file, records.collect::<String>());
        let signed = self.signerctl(replica, &format!("sign {file}")).ok();
        self.sandbox.write(file, signed.stdout);
    }

    fn auditor(&self, arguments: &str) -> Run {
        self.sandbox.run(&format!("signerctl {arguments}"))
    }

    fn active_key(&self, replica: usize) -> String {
        let status = self.signerctl(replica, "--json status").ok().json();
        status["active_key_id"].as_str().unwrap().into()
    }

    fn has_evidence(&self) -> bool {
        self.sandbox.path("mirror/evidence").exists()
    }
}
