//! Ordinary steps that could do lasting harm are warned of in time, and can be rehearsed.

use std::fs;

use pith_signer_harness::{Cluster, Postgres, Sandbox, SoftHsm, eventually};
use rustix::process::Signal;

use crate::registry::{Registry, digest};

impl Registry {
    /// Whether `status`, `check` and the metric all warn. It fails if they disagree.
    #[track_caller]
    fn warns(&self, words: &str, metric: &str) -> bool {
        let in_status = self.status()["warnings"].to_string().contains(words);
        assert_eq!(
            self.signerd(0, "check").ok().stdout.contains(words),
            in_status
        );
        let series = format!("signerd_{metric} {}", u8::from(in_status));
        assert!(
            self.daemon(0).probe("/metrics").text().contains(&series),
            "{series}"
        );
        in_status
    }

    fn needs_adoption(&self) -> bool {
        self.warns("close adoption", "adoption_needed")
    }

    fn needs_a_backup(&self) -> bool {
        self.warns("no backup holds", "backup_needed")
    }
}

/// With `earlier.json`, which its key signed before it was imported.
fn imported(settings: &str) -> Registry {
    let mut registry = Registry(Cluster::plan(&[String::new()]));
    let sandbox = &registry.sandbox;
    sandbox.write(
        "r0.toml",
        format!("{settings}\n{}", sandbox.read("r0.toml")),
    );
    let import = "--import-key first.key --key-id first-v1-2026-01";
    sandbox
        .run("signerctl recovery keygen --out first.key")
        .ok();
    let earlier = sandbox.start(&format!("signerd dev --data earlier {import}"));
    let signed = sandbox.run_with_input(
        &format!("signerctl sign - --server {}", earlier.socket),
        "{}",
    );
    sandbox.write("earlier.json", signed.ok().stdout);
    registry
        .signerd(
            0,
            &format!("init --origin registry.example --no-recovery {import}"),
        )
        .ok();
    registry.start(0);
    registry
}

#[test]
fn a_rollover_that_would_close_adoption_is_warned_of_until_something_is_adopted() {
    let registry = imported("");
    assert!(!registry.needs_adoption());
    let before = registry.status();
    let preview = registry.ctl("--json key rotate --in 14d --dry-run").ok();
    assert!(
        preview
            .says("closes adoption for ever")
            .says("None has been")
            .json()["pin"]
            .is_null()
    );
    assert_eq!(registry.status(), before);

    registry.ctl("key rotate --in 14d --yes").ok();
    assert!(registry.needs_adoption());
    registry.ctl("log adopt earlier.json --yes").ok();
    assert!(!registry.needs_adoption());
    registry
        .signerd(0, "check")
        .ok()
        .says("there are no recovery keys");
}

#[test]
fn rotate_every_is_warned_of_from_the_start_until_adoption_is_waived() {
    let registry = imported("rotate_every = '90d'");
    assert!(registry.needs_adoption());
    let settings = registry.sandbox.read("r0.toml");
    registry
        .sandbox
        .write("r0.toml", format!("waive_adoption = true\n{settings}"));
    registry.daemon(0).signal(Signal::HUP);
    eventually("it has reloaded", || {
        registry.daemon(0).log().contains("reloaded")
    });
    assert!(!registry.needs_adoption());
}

fn asks_for_a_backup_of_each_new_key(mut registry: Registry) {
    assert!(registry.needs_a_backup());
    registry.signerd(0, "backup 1.db").ok();
    assert!(!registry.needs_a_backup());
    registry.ctl("key rotate --in 14d --yes").ok();
    assert!(registry.needs_a_backup());
    assert_ne!(registry.signerd(0, "backup 1.db").code, 0);
    assert!(registry.needs_a_backup());
    registry.signerd(0, "backup 2.db").ok();
    registry.ctl("key cancel --yes").ok();
    assert!(!registry.needs_a_backup());

    registry.stop(0);
    registry.signerd(0, "reseal --key-file new.key").ok();
    registry.sandbox.run("mv new.key seal.key").ok();
    registry.start(0);
    assert!(registry.needs_a_backup());

    let size = |registry: &Registry| -> f64 {
        let metrics = registry.daemon(0).probe("/metrics");
        let mut lines = metrics.text().lines();
        lines
            .find_map(|line| line.strip_prefix("signerd_store_bytes "))
            .unwrap()
            .parse()
            .unwrap()
    };
    let before = size(&registry);
    registry.sign(0..10_000, "signed.jsonl");
    // A store has free pages, which the first entries fill.
    eventually("the size grows", || size(&registry) - before > 500_000.0);
}

#[test]
fn a_backup_is_asked_for_until_one_holds_every_live_key() {
    asks_for_a_backup_of_each_new_key(Registry::new());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_backup_is_asked_for_on_postgresql_too() {
    let database = Postgres::new();
    asks_for_a_backup_of_each_new_key(Registry(Cluster::serving(&[database.settings("postgres")])));
}

#[test]
fn a_drill_beside_production_proves_a_restore_and_leaves_nothing() {
    let mut registry = Registry::new();
    let temporary = registry.sandbox.path("temporary");
    fs::create_dir(&temporary).unwrap();
    registry.sandbox.set_env("TMPDIR", &temporary);
    registry.signerd(0, "backup backup.db").ok();
    registry.sign(0..300, "signed.jsonl");
    registry.retract(7);
    registry.ctl("log audit SITE --mirror mirror").ok();
    let before = registry.status();
    let drill = "restore backup.db --log mirror --drill";
    registry
        .signerd(0, drill)
        .ok()
        .says("continues it with 302 entries")
        .says("can sign");
    registry
        .signerd(0, "restore backup.db --drill")
        .ok()
        .says("no mirror was tried");
    assert_eq!(registry.status(), before);
    registry
        .sandbox
        .run(&format!("signerd --data elsewhere {drill}"))
        .exits(1)
        .says("seal key");
    assert!(!registry.sandbox.path("elsewhere").exists());

    let other = Registry::new();
    registry
        .signerd(
            0,
            &format!("restore backup.db --drill --log {}", other.urls()[0]),
        )
        .exits(1);
    registry.ctl("key rotate --now --yes").ok();
    registry.ctl("log audit SITE --mirror mirror").ok();
    registry
        .signerd(0, drill)
        .exits(1)
        .says("could not sign")
        .says(&registry.active_key());
    assert_eq!(fs::read_dir(temporary).unwrap().count(), 0);
}

#[test]
#[ignore = "needs PostgreSQL and SoftHSM"]
fn a_replica_that_cannot_open_the_next_key_says_so_before_the_switch() {
    let database = Postgres::new();
    let store = database.settings("postgres");
    let mut registry = Registry(Cluster::serving(&[store.clone(), store.clone()]));
    // The first replica is moved to a token, and the second is forgotten.
    let token = SoftHsm::new(&mut registry.sandbox);
    registry.stop(0);
    registry.set_store(0, &format!("{store}\n{}", token.settings()));
    registry.start(0);
    registry.ctl("key rotate --in 14d --yes").ok();
    let problems =
        |replica| registry.signerctl(replica, "status --json").ok().json()["problems"].to_string();
    eventually("the second warns", || {
        problems(1).contains("cannot sign with the next key")
    });
    assert_eq!(problems(0), "[]");
    registry.ctl("key cancel --yes").ok();
    eventually("it is well again", || problems(1) == "[]");
}

#[test]
fn entries_are_found_by_digest_and_by_how_long_ago_they_were() {
    let registry = Registry::new();
    registry.sign(0..3, "signed.jsonl");
    registry.sign(1..2, "again.json");
    let indexes = |options: &str| -> Vec<_> {
        let listed = registry
            .ctl(&format!("--json log list {options}"))
            .ok()
            .json_lines();
        listed
            .iter()
            .map(|entry| entry["index"].as_u64().unwrap())
            .collect()
    };
    for source in ["", "--log SITE"] {
        assert_eq!(indexes(&format!("{source} --digest {}", digest(1))), [2, 4]);
        assert_eq!(indexes(&format!("{source} --since 2h")).len(), 5);
        assert_eq!(indexes(&format!("{source} --until 2h")), [0; 0]);
    }
}

#[test]
fn the_version_is_in_the_status_the_metrics_and_the_first_log_line() {
    let registry = Registry::new();
    let printed = Sandbox::new().run("signerd --version").ok().stdout;
    let version = printed.split_whitespace().last().unwrap();
    assert_eq!(registry.status()["version"], version);
    assert!(
        registry
            .daemon(0)
            .log()
            .lines()
            .next()
            .unwrap()
            .contains(version)
    );
    let series = format!("signerd_build_info{{version=\"{version}\"}} 1");
    assert!(
        registry
            .daemon(0)
            .probe("/metrics")
            .text()
            .contains(&series)
    );
}
