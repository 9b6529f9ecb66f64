//! AWS KMS, as MiniStack emulates it.

use pith_signer_harness::{Fate, Kms, isolated};
use serde_json::{Value, json};

use crate::{
    outages::{assert_key_unavailable, assert_resumes},
    registry::{Registry, Store::Sqlite},
    service::{Place, Service},
};

fn with_kms(test: impl FnOnce(&Registry, &Kms)) {
    isolated(|| {
        let registry = Registry::new(Place::AwsKms, Sqlite);
        let Service::Kms(kms, _) = &registry.service else {
            panic!("the keys are not in KMS");
        };
        test(&registry, kms);
    });
}

fn signing_keys(kms: &Kms) -> Vec<Value> {
    let mut keys = kms.keys();
    keys.retain(|key| key["KeySpec"] == "ECC_NIST_EDWARDS25519");
    keys
}

#[test]
#[ignore = "needs MiniStack and the feature aws-kms"]
fn a_spent_key_is_scheduled_for_deletion_once_and_the_policy_names_every_call() {
    with_kms(|registry, kms| {
        let daemon = registry.serve();
        registry.run("signerctl key rotate --now --yes").ok();
        pith_signer_harness::eventually("it is destroyed", || {
            daemon.log().contains("destroyed a spent")
        });
        let keys = signing_keys(kms);
        assert_eq!(
            keys.iter()
                .filter(|key| key["KeyState"] == "PendingDeletion")
                .count(),
            1
        );
        let relay = registry.service.relay();
        assert_eq!(relay.count("TrentService.ScheduleKeyDeletion"), 1);
        for key in keys {
            let tags = kms.ask("ListResourceTags", json!({ "KeyId": key["KeyId"] }));
            assert_eq!(
                tags["Tags"],
                json!([{ "TagKey": "pith-signer", "TagValue": "key" }])
            );
        }

        registry.run("signerd check").ok();
        daemon.stop();
        let policy = pith_signer_harness::manual::blocks_of("json", "docs/custody.md").remove(0);
        let allowed = policy
            .split('"')
            .filter_map(|word| word.strip_prefix("kms:"));
        let calls = allowed.map(|action| relay.count(&format!("TrentService.{action}\r\n")));
        assert_eq!(calls.sum::<usize>(), relay.requests());
    });
}

#[test]
#[ignore = "needs MiniStack and the feature aws-kms"]
fn a_disabled_key_stops_signing_until_it_is_enabled() {
    with_kms(|registry, kms| {
        let daemon = registry.serve();
        let on_each = |action| {
            for key in signing_keys(kms) {
                kms.ask(action, json!({ "KeyId": key["KeyId"] }));
            }
        };
        on_each("DisableKey");
        assert_key_unavailable(&daemon, "has the key disabled");
        on_each("EnableKey");
        assert_resumes(registry, &daemon);
        assert!(!daemon.stop().contains(Kms::SECRET));
    });
}

#[test]
#[ignore = "needs MiniStack and the feature aws-kms"]
fn a_statement_that_is_too_long_for_kms_is_refused_and_stops_nothing() {
    with_kms(|registry, _| {
        let daemon = registry.serve();
        let mut revoked = String::new();
        for _ in 0..6 {
            revoked += &format!(" --revoke {}", registry.active_key());
            registry.run("signerctl key rotate --now --yes").ok();
        }
        daemon.stop();
        let prepare = |reason: &str| {
            registry.run(&format!(
                "signerd recovery prepare --out request.json --reason {reason}{revoked}"
            ))
        };
        prepare(&"𝔵".repeat(120))
            .exits(1)
            .says("signs at most 4096 bytes")
            .says("shorter reason");
        prepare("leak").ok();
    });
}

#[test]
#[ignore = "needs MiniStack and the feature aws-kms"]
fn a_missing_region_is_named() {
    isolated(|| {
        let registry = Registry::new(Place::AwsKms, Sqlite);
        let run = |line| {
            let mut command = registry.command(line);
            command
                .env_remove("AWS_REGION")
                .env_remove("AWS_DEFAULT_REGION");
            pith_signer_harness::Run::of(&mut command, b"")
        };
        run("signerd serve --http 127.0.0.1:0")
            .exits(2)
            .says("set aws_kms.region");
        registry.configure(&format!("[aws_kms]\nregion = '{}'\n", Kms::REGION));
        run("signerd check").ok().says("can sign");
    });
}

#[test]
#[ignore = "needs MiniStack and the feature aws-kms"]
fn a_new_key_that_kms_does_not_show_yet_is_not_made_again() {
    with_kms(|registry, _| {
        let relay = registry.service.relay();
        let unknown = Fate::Answered(400, r#"{"__type":"NotFoundException"}"#);
        relay.set_fate_of("DescribeKey", unknown);
        let prepare = "signerd recovery prepare --out request.json --keep-log-key";
        for _ in 0..3 {
            registry.run(prepare).exits(1);
        }
        registry.service.mend();
        registry.run(prepare).ok();
        assert_eq!(registry.service.key_count(), 3);
    });
}

#[test]
#[ignore = "needs MiniStack and the feature aws-kms"]
fn a_disabled_spare_holds_up_neither_a_rollover_nor_a_restore() {
    with_kms(|registry, kms| {
        let live = signing_keys(kms);
        registry
            .run("signerd recovery prepare --out request.json")
            .ok();
        for key in signing_keys(kms).iter().filter(|key| !live.contains(key)) {
            kms.ask("DisableKey", json!({ "KeyId": key["KeyId"] }));
        }
        registry.run("signerd backup signer.backup").ok();
        let daemon = registry.serve();
        registry.run("signerctl key rotate --now --yes").ok();
        registry.audit(&daemon);
        registry
            .run("signerd restore signer.backup --drill --log mirror")
            .ok();
    });
}
