//! Keys that were made in a service, and that no commit has named.

use std::fs;

use crate::{
    registry::{Registry, Store::Sqlite},
    service::Place,
};

for_each! {
    an_abandoned_recovery_is_listed_and_its_keys_are_used_again:
    token = Token;
    vault = Vault;
    aws_kms = AwsKms;
}

for_each! {
    a_change_that_is_refused_or_only_shown_makes_no_key:
    token = Token;
}

fn an_abandoned_recovery_is_listed_and_its_keys_are_used_again(place: Place) {
    let registry = Registry::new(place, Sqlite);
    for request in ["first", "second"] {
        registry
            .run(&format!("signerd recovery prepare --out {request}.json"))
            .ok();
        assert_eq!(registry.service.key_count(), 4);
    }
    let strays = |advice: &str| {
        registry
            .run("signerd check")
            .ok()
            .stdout
            .matches(advice)
            .count()
    };
    assert_eq!(strays("the next key change takes it"), 2);

    let daemon = registry.serve();
    registry.run("signerctl key rotate --now --yes").ok();
    registry.wait_for_key_count(3);
    daemon.stop();

    fs::remove_file(registry.path("signer-data/spare-keys.json")).unwrap();
    let daemon = registry.serve();
    registry.verify(&registry.sign(0..1).ok(), &daemon).ok();
    assert_eq!(strays("destroy it there once you are sure"), 1);
    assert_eq!(
        registry.service.key_count(),
        3,
        "only an operator destroys a stray"
    );
}

fn a_change_that_is_refused_or_only_shown_makes_no_key(place: Place) {
    let registry = Registry::new(place, Sqlite);
    let _daemon = registry.serve();
    let active = registry.active_key();
    registry.run("signerctl key rotate --now --dry-run").ok();
    registry
        .run(&format!(
            "signerctl key revoke {active} --reason leak --dry-run"
        ))
        .ok();
    registry.run("signerctl key rotate --in 1m --yes").exits(1);
    registry
        .run("signerctl key rotate --now --yes --expect-sequence 9")
        .exits(1);
    assert_eq!(registry.service.key_count(), 2);
}
