//! A site that serves the log and hides a retraction or a revocation.

use pith_signer_harness::eventually;
use serde_json::Value;

use crate::registry::Registry;

/// A registry whose `stolen.json` has been voided by `void`. `site` has all of its log and its newest
/// freshness note, with the key document from before. `keys.json` and its note are from before too.
fn hiding(void: impl Fn(&Registry)) -> Registry {
    let registry = Registry::new();
    registry.signerd(0, "backup backup.db").ok();
    registry.sign(0..1, "stolen.json");
    registry.ctl("key fetch SITE --out keys.json").ok();
    registry.ctl("log audit SITE --mirror earlier").ok();
    void(&registry);
    registry.ctl("log audit SITE --mirror site").ok();
    registry
        .ctl("verify stolen.json --keys site --log site")
        .exits(1);
    registry
        .sandbox
        .run("cp site/pith-signing-key.json current.json")
        .ok();
    registry
        .sandbox
        .run("cp keys.json site/pith-signing-key.json")
        .ok();
    registry
}

fn is_caught(registry: &Registry) {
    registry.ctl("log audit site").exits(3).says("withholds");
    registry
        .ctl("log audit site --mirror earlier")
        .exits(3)
        .says("withholds");
    registry
        .ctl("verify stolen.json --keys keys.json --log site")
        .exits(3);
    registry.ctl("verify stolen.json --keys site").ok();
    registry
        .ctl("verify stolen.json --keys site --max-age 1h")
        .exits(3)
        .says("no freshness note");
    // The note from before is genuine, and so hides it for as long as the reader allows.
    registry
        .ctl("verify stolen.json --keys keys.json --max-age 1h")
        .ok();
    eventually("the old note is too old", || {
        registry
            .ctl("verify stolen.json --keys keys.json --max-age 1s")
            .code
            == 3
    });
    registry
        .ctl("key fetch site --out current.json")
        .exits(3)
        .says("is kept");
    let restore = "restore backup.db --log site --yes --data restored";
    registry
        .sandbox
        .run(&format!("signerd --config r0.toml {restore}"))
        .exits(1)
        .says("withholds");
}

#[test]
fn a_withheld_retraction_is_caught_by_an_audit_and_by_max_age() {
    is_caught(&hiding(|registry| registry.retract(0)));
}

#[test]
fn a_withheld_revocation_is_caught_by_an_audit_and_by_max_age() {
    is_caught(&hiding(|registry| {
        let key = registry.active_key();
        registry
            .ctl(&format!(
                "key revoke {key} --since 1h --reason stolen --yes"
            ))
            .ok();
    }));
}

#[test]
fn a_list_that_is_left_out_after_a_recovery_releases_nothing() {
    let mut registry = Registry::new();
    registry.sign(0..1, "stolen.json");
    registry.retract(0);
    registry.ctl("key fetch SITE --out keys.json").ok();
    registry.stop(0);
    registry.recover("");
    registry.ctl("log audit SITE --mirror site").ok();
    let path = "site/pith-signing-key.json";
    let mut document: Value = serde_json::from_str(&registry.sandbox.read(path)).unwrap();
    document
        .as_object_mut()
        .unwrap()
        .remove("retractions")
        .unwrap();
    registry.sandbox.write(path, document.to_string());

    registry
        .ctl("verify stolen.json --keys keys.json --log site")
        .exits(1)
        .says("was retracted");
    registry.ctl("key fetch site --out keys.json").exits(3);
    // A mirror that an earlier release made from this site holds the marker, and no note of it.
    registry
        .sandbox
        .shell("cp -r site copy && rm copy/last-marker")
        .ok();
    registry
        .ctl("log audit site --mirror copy")
        .exits(3)
        .says("withholds");
}
