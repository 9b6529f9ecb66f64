//! The daemon's freshness note, and where it is kept.

use pith_signer_core::time::Time;
use pith_signer_harness::{Clock, Cluster, eventually};

use crate::registry::Registry;

fn note(registry: &Registry) -> String {
    registry.daemon(0).get("/log/freshness").text().into()
}

fn time_in(note: &str) -> Time {
    note.lines().nth(2).unwrap().parse().unwrap()
}

#[test]
fn it_follows_each_change_and_goes_with_keys_mirrors_and_evidence() {
    let mut registry = Registry::new();
    registry.sign(0..1, "signed.json");
    let first = note(&registry);
    registry.sign(1..2, "other.json");
    assert_eq!(note(&registry), first);
    registry.retract(1);
    assert_ne!(note(&registry), first);

    registry.ctl("key fetch SITE --out old.json").ok();
    registry.ctl("key rotate --now --yes").ok();
    registry.sandbox.run("rm old.json.freshness").ok();
    registry
        .ctl("verify signed.json --keys old.json --max-age 5m")
        .exits(3);
    registry
        .ctl("verify signed.json --keys old.json --max-age 5m --log SITE")
        .ok();
    registry
        .ctl("verify signed.json --keys SITE --max-age 5m")
        .ok();
    registry.ctl("log audit SITE --mirror mirror").ok();
    let pin = registry.status()["pin"].as_str().unwrap().to_owned();
    registry.stop(0);
    registry.ctl("key fetch mirror --out keys.json").ok();
    registry
        .ctl("evidence signed.json --log mirror --out evidence.json")
        .ok();
    for source in [
        "signed.json --keys mirror",
        "signed.json --keys keys.json",
        &format!("evidence.json --trust {pin}"),
    ] {
        registry.ctl(&format!("verify {source} --max-age 5m")).ok();
    }
}

#[test]
fn a_store_that_may_be_behind_signs_none() {
    let mut registry = Registry::new();
    registry.signerd(0, "backup backup.db").ok();
    registry.stop(0);
    registry.sandbox.run("rm -r r0").ok();
    registry.signerd(0, "restore backup.db").ok();
    registry.start(0);
    assert_eq!(registry.daemon(0).get("/pith-signing-key.json").status, 200);
    assert_eq!(registry.daemon(0).get("/log/freshness").status, 503);
}

#[test]
#[ignore = "needs a C compiler"]
fn it_is_renewed_after_a_minute_and_never_from_a_clock_that_has_jumped() {
    let clock = Clock::new();
    let mut registry = Registry(Cluster::plan(&[String::new()]));
    registry.set_environment(0, clock.environment());
    registry.init().ok();
    registry.start(0);
    registry.sign(0..1, "signed.json");
    let first = note(&registry);
    clock.set_ahead(600);
    eventually("it is renewed", || note(&registry) != first);
    // To a reader whose clock is right, that one is dated ahead.
    registry
        .ctl("verify signed.json --keys SITE --max-age 1h")
        .exits(3);

    let second = time_in(&note(&registry));
    clock.set_ahead(30 * 86_400);
    eventually("the jump is noticed", || {
        registry.daemon(0).probe("/readyz").status == 503
    });
    assert!(time_in(&note(&registry)).since(second).as_secs() < 3600);
}
