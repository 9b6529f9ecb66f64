//! A registry on a database of its own, and what the tests ask of its replicas.

use std::time::Duration;

use pith_signer_client::{Client, Error, Options, SignRequest};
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
    /// The same, again and again, through an outage that is to end by itself.
    fn sign_eventually(&self, replica: usize, text: &str);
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

    fn sign_eventually(&self, replica: usize, text: &str) {
        eventually("the replica signs", || self.sign(replica, text).code == 0);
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
            self.daemon(replica).probe("/readyz").status == 200
        });
    }

    fn wait_until_read_only(&self, replica: usize) {
        let readiness = || self.daemon(replica).probe("/readyz");
        eventually("the replica is read-only", || {
            readiness().text().starts_with("READ_ONLY")
        });
    }
}

/// The daemon's `[postgres]` table.
pub fn with_url(url: &str) -> String {
    format!("[postgres]\nurl = \"{url}\"\n")
}

/// Makes a role that may use the tables that there are, and owns nothing. Returns its settings.
pub fn as_guest(database: &Postgres) -> String {
    database.sql(
        "postgres",
        "CREATE ROLE guest LOGIN;
         GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO guest",
    );
    database.settings("postgres").replace("signer@", "guest@")
}

/// Asks once for a receipt over the hash of `text`, with no retry.
#[tokio::main(flavor = "current_thread")]
pub async fn sign_once(socket: &str, text: &str) -> Result<(), Error> {
    let client = Client::new(Options::new(socket))?.retrying_for(Duration::ZERO);
    client.sign(SignRequest::digest(Digest::of(text).0)).await?;
    Ok(())
}
