//! Every replica tells the same story.

use pith_signer_client::SignRequest;
use pith_signer_core::{digest::Digest, log::Proof};
use pith_signer_harness::{Cluster, eventually};

use crate::registry::{Registry, serving};

fn wait_until_all_serve(cluster: &Cluster, like: usize, path: &str) {
    let expected = cluster.daemon(like).get(path);
    assert_eq!(expected.status, 200, "{path}");
    for replica in cluster.running() {
        eventually(path, || replica.get(path).body == expected.body);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_replica_serves_the_same_keys_and_log() {
    let (_database, cluster) = serving(3);
    for replica in 0..3 {
        cluster.sign(replica, &format!("by {replica}")).ok();
    }
    let proof = format!("/log/proof/{}", Digest::of("by 1"));
    for path in [
        "/pith-signing-key.json",
        "/log/checkpoint",
        "/log/tile/entries/000.p/4",
        &proof,
    ] {
        wait_until_all_serve(&cluster, 2, path);
    }
    (0..3).for_each(|replica| cluster.mirror(replica));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn idle_replicas_see_a_rollover_and_a_revocation() {
    let (_database, cluster) = serving(3);
    let rotated = cluster
        .signerctl(0, "--json key rotate --now --yes")
        .ok()
        .json();
    wait_until_all_serve(&cluster, 0, "/pith-signing-key.json");
    assert_eq!(cluster.key_document(2)["key_id"], rotated["next_key_id"]);

    let first = rotated["key_id"].as_str().unwrap();
    cluster
        .signerctl(1, &format!("key revoke {first} --reason leaked --yes"))
        .ok();
    wait_until_all_serve(&cluster, 1, "/pith-signing-key.json");
    assert_eq!(
        cluster.key_document(2)["untrusted_keys"][0]["key_id"],
        first
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_replica_signs_with_a_key_once_its_revocation_has_returned() {
    let (_database, cluster) = serving(3);
    for replica in [1, 2, 1] {
        let active = cluster.key_document(0)["key_id"]
            .as_str()
            .unwrap()
            .to_owned();
        let revoked = cluster.signerctl(
            0,
            &format!("--json key revoke {active} --reason leaked --yes"),
        );
        assert_eq!(
            cluster.sign(replica, "next").ok().json()["key_id"],
            revoked.ok().json()["new_key_id"]
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_scheduled_rollover_happens_once_without_the_replica_that_scheduled_it() {
    let (_database, mut cluster) = serving(3);
    let rotated = cluster
        .signerctl(0, "--json key rotate --in 2s --force --yes")
        .ok()
        .json();
    cluster.kill(0);
    for replica in [1, 2] {
        eventually("it rolls over", || {
            cluster.key_document(replica)["key_id"] == rotated["next_key_id"]
        });
        assert_eq!(
            cluster.sign(replica, "after").ok().json()["key_id"],
            rotated["next_key_id"]
        );
    }
    assert_eq!(
        cluster.key_document(2)["history"].as_array().unwrap().len(),
        3
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn every_replica_finds_a_digest_in_a_log_past_one_index_segment() {
    const SIGNED: u64 = 66_000;
    let digest = |index: u64| Digest::of(index.to_be_bytes());
    let (database, mut cluster) = serving(3);
    cluster.kill(2);
    for first in (1..=SIGNED).step_by(6_000) {
        let batch = (first..first + 6_000).map(|index| SignRequest::digest(digest(index).0));
        cluster
            .client(first as usize / 6_000 % 2)
            .sign_batch(batch.collect())
            .await
            .unwrap();
    }
    eventually("the segment is stored", || {
        database.sql("postgres", "SELECT indexed FROM head") == "65536"
    });
    cluster.start(2);

    for (number, replica) in cluster.running().enumerate() {
        eventually("the replica has caught up", || {
            cluster.head(number).size > SIGNED
        });
        let size = cluster.head(number).size;
        for index in [1, 40_000, 65_535, 65_536, SIGNED] {
            let proof: Proof = replica
                .get(&format!("/log/proof/{}", digest(index)))
                .text()
                .parse()
                .unwrap();
            assert!(proof.leads_to_its_root());
            assert_eq!(
                (proof.entry.digest, proof.checkpoint.head().size),
                (digest(index), size)
            );
        }
        assert_eq!(
            replica
                .get(&format!("/log/proof/{}", digest(SIGNED + 1)))
                .status,
            404
        );
    }
}
