//! A PostgreSQL cluster is upgraded one replica at a time, while it signs.

use std::collections::HashSet;

use pith_signer_harness::{Builders, Cluster, Postgres, Release};

#[test]
#[ignore = "needs PostgreSQL and the released programs"]
fn a_released_replica_and_this_one_share_a_database_while_they_sign() {
    for release in Release::all() {
        let database = Postgres::new();
        let mut cluster = Cluster::plan(&vec![database.settings("postgres"); 2]);
        release.install(&mut cluster.sandbox);
        cluster.set_program(0, "released-signerd");
        cluster.set_program(1, "released-signerd");
        cluster.init().ok();
        cluster.start(0);
        cluster.start(1);
        let builders = Builders::start(&cluster);
        each_follows_the_other(&cluster);

        restart_as(&mut cluster, 0, "signerd");
        each_follows_the_other(&cluster);
        // A replica that has not been upgraded yet may be restarted by its host.
        restart_as(&mut cluster, 1, "released-signerd");
        each_follows_the_other(&cluster);
        restart_as(&mut cluster, 1, "signerd");
        each_follows_the_other(&cluster);

        let signed = builders.stop();
        cluster.signerctl(0, "sign --raw r0.toml").ok();
        let entries = cluster.signerctl(0, "--json log list").ok().json_lines();
        let logged: HashSet<_> = entries
            .iter()
            .filter_map(|entry| entry["sha256"].as_str())
            .collect();
        assert!(!signed.is_empty());
        for digest in signed {
            assert!(
                logged.contains(digest.to_string().as_str()),
                "{digest} is lost"
            );
        }
    }
}

fn restart_as(cluster: &mut Cluster, replica: usize, program: &'static str) {
    cluster.stop(replica);
    cluster.set_program(replica, program);
    cluster.start(replica);
}

/// Each replica signs with a key that the other has made, and extends the log that the other served.
fn each_follows_the_other(cluster: &Cluster) {
    for (maker, follower) in [(0, 1), (1, 0)] {
        let rollover = cluster
            .signerctl(maker, "--json key rotate --now --yes")
            .ok()
            .json();
        let receipt = cluster
            .signerctl(follower, "sign --raw r0.toml")
            .ok()
            .json();
        assert_eq!(receipt["key_id"], rollover["next_key_id"]);
        let site = &cluster.daemon(follower).url;
        let audit = format!("released-signerctl log audit {site} --mirror mirror");
        cluster.sandbox.run(&audit).ok();
    }
}
