//! A registry on a database of its own, and what the tests ask of its replicas.

use pith_signer_core::{
    digest::Digest,
    log::{Checkpoint, Head},
};
use pith_signer_harness::{Cluster, Postgres, Run, eventually};
use serde_json::Value;

pub fn serving(replicas: usize) -> (Postgres, Cluster) {
    let database = Postgres::new();
    let cluster = Cluster::serving(&vec![database.settings("postgres"); replicas]);
    (database, cluster)
}

pub trait Registry {
    /// Asks one replica for a receipt over the hash of `text`.
    fn sign(&self, replica: usize, text: &str) -> Run;
    fn head(&self, replica: usize) -> Head;
    fn key_document(&self, replica: usize) -> Value;
    fn has_logged(&self, replica: usize, text: &str) -> bool;
    /// Audits the replica's log, which must extend the folder `mirror`, and brings that up to date.
    fn mirror(&self, replica: usize);
    fn wait_until_ready(&self, replica: usize);
    fn wait_until_read_only(&self, replica: usize);
}

impl Registry for Cluster {
    fn sign(&self, replica: usize, text: &str) -> Run {
        self.signerctl(replica, &format!("sign --digest {}", Digest::of(text)))
    }

    fn head(&self, replica: usize) -> Head {
        let reply = self.daemon(replica).get("/log/checkpoint");
        reply.text().parse::<Checkpoint>().unwrap().head()
    }

    fn key_document(&self, replica: usize) -> Value {
        self.daemon(replica).get("/pith-signing-key.json").json()
    }

    fn has_logged(&self, replica: usize, text: &str) -> bool {
        self.daemon(replica)
            .get(&format!("/log/proof/{}", Digest::of(text)))
            .status
            == 200
    }

    fn mirror(&self, replica: usize) {
        self.sandbox
            .run(&format!(
                "signerctl log audit {} --mirror mirror",
                self.daemon(replica).url
            ))
            .ok();
    }

    fn wait_until_ready(&self, replica: usize) {
        eventually("the replica is ready", || {
            self.daemon(replica).monitor("/readyz").status == 200
        });
    }

    fn wait_until_read_only(&self, replica: usize) {
        let readiness = || self.daemon(replica).monitor("/readyz");
        eventually("the replica is read-only", || {
            readiness().text().starts_with("READ_ONLY")
        });
    }
}
