//! Vault Transit, under the manual's policies.

use std::fs;

use pith_signer_harness::{Fate, Vault, eventually, isolated};
use serde_json::json;

use crate::{
    outages::{assert_key_unavailable, assert_resumes},
    registry::{Registry, SETTINGS, Store::Sqlite},
    service::{Place, Service, VAULT_SEAL},
};

fn with_vault(place: Place, test: impl FnOnce(&Registry, &Vault)) {
    isolated(|| {
        let registry = Registry::new(place, Sqlite);
        let Service::Vault(vault, _) = &registry.service else {
            panic!("the keys are not in Vault");
        };
        test(&registry, vault);
    });
}

/// Of the registry's keys.
fn paths(vault: &Vault) -> Vec<String> {
    let names = vault.keys().into_iter().filter(|name| name != VAULT_SEAL);
    names.map(|name| format!("transit/keys/{name}")).collect()
}

#[test]
#[ignore = "needs Vault"]
fn the_daemons_token_can_neither_export_a_key_nor_touch_another() {
    with_vault(Place::Vault, |registry, vault| {
        let token = registry.read("vault.token");
        let key = &paths(vault)[0];
        let described = vault.ask("GET", key, json!({}))["data"].take();
        assert_eq!(described["exportable"], false);
        assert_eq!(described["allow_plaintext_backup"], false);
        let exportable = json!({ "type": "ed25519", "exportable": true });
        for (method, path, body) in [
            (
                "POST",
                format!("{key}/config"),
                json!({ "exportable": true }),
            ),
            (
                "POST",
                format!("{key}/config"),
                json!({ "allow_plaintext_backup": true }),
            ),
            ("POST", "transit/keys/pith-signer-new".into(), exportable),
            (
                "GET",
                key.replace("/keys/", "/export/signing-key/"),
                json!({}),
            ),
            ("DELETE", format!("transit/keys/{VAULT_SEAL}"), json!({})),
        ] {
            assert_eq!(
                vault.send(&token, method, &path, body).status,
                403,
                "{path}"
            );
        }
    });
}

#[test]
#[ignore = "needs Vault"]
fn a_batch_shares_calls_and_a_rotation_in_vault_changes_nothing() {
    with_vault(Place::Vault, |registry, vault| {
        let daemon = registry.serve();
        for key in paths(vault) {
            vault.ask("POST", &format!("{key}/rotate"), json!({}));
        }
        let before = registry.service.calls();
        let signed = registry.sign(0..1000).ok();
        assert!(registry.service.calls() - before < 100);
        registry.verify(&signed, &daemon).ok();
    });
}

#[test]
#[ignore = "needs Vault"]
fn a_sealed_vault_stops_signing_until_it_is_unsealed() {
    with_vault(Place::Vault, |registry, vault| {
        let daemon = registry.serve();
        vault.seal();
        assert_key_unavailable(&daemon, "is sealed; unseal it");
        vault.unseal();
        assert_resumes(registry, &daemon);
    });
}

#[test]
#[ignore = "needs Vault"]
fn a_renewed_token_is_picked_up_and_no_token_is_shown() {
    with_vault(Place::Vault, |registry, vault| {
        let daemon = registry.serve();
        let first = registry.read("vault.token");
        vault.ask("POST", "auth/token/revoke", json!({ "token": first }));
        assert_key_unavailable(&daemon, "vault.token_file");
        let [policy, _] = Vault::policies_in_the_manual();
        let second = vault.token(&policy);
        registry.write("vault.token", format!("\u{feff}{second}\r\n"));
        assert_resumes(registry, &daemon);

        // An agent may remove the file before it writes the next.
        fs::remove_file(registry.path("vault.token")).unwrap();
        registry.sign(1..2).ok();
        let log = daemon.stop();
        assert!(!log.contains(&first) && !log.contains(&second));
    });
}

#[test]
#[ignore = "needs Vault"]
fn a_key_that_is_swapped_under_its_name_is_refused_and_nothing_is_logged() {
    with_vault(Place::Vault, |registry, vault| {
        let daemon = registry.serve();
        for key in paths(vault) {
            vault.ask(
                "POST",
                &format!("{key}/config"),
                json!({ "deletion_allowed": true }),
            );
            vault.ask("DELETE", &key, json!({}));
            vault.ask("POST", &key, json!({ "type": "ed25519" }));
        }
        assert_key_unavailable(&daemon, "a different key");
        assert_eq!(
            registry.run("signerctl status --json").json()["log_size"],
            1
        );
        daemon.stop();
        registry
            .run("signerd serve --http 127.0.0.1:0")
            .exits(1)
            .says("a different key");

        registry.recover();
        let daemon = registry.serve();
        registry.verify(&registry.sign(0..1).ok(), &daemon).ok();
        eventually("the store has let go of the lost keys", || {
            registry.backed_up_keys().len() == 2
        });
        assert_eq!(
            registry.service.key_count(),
            4,
            "the others' keys are left alone"
        );
    });
}

#[test]
#[ignore = "needs Vault"]
fn an_answer_that_is_not_transits_is_never_a_signature() {
    with_vault(Place::Vault, |registry, _| {
        let daemon = registry.serve();
        for (status, body) in [
            (200, "<html>"),
            (200, r#"{"data":{"batch_results":[]}}"#),
            (
                200,
                r#"{"data":{"batch_results":[{"signature":"vault:v1:AAAA"}]}}"#,
            ),
            (307, ""),
        ] {
            crate::registry::wait_for(&daemon, "ready");
            registry
                .service
                .relay()
                .set_fate(Fate::Answered(status, body));
            assert_key_unavailable(&daemon, "Vault at");
            registry.service.mend();
        }
        assert_resumes(registry, &daemon);
    });
}

#[test]
#[ignore = "needs Vault"]
fn tls_needs_the_ca_and_a_wrong_mount_is_named() {
    with_vault(Place::Vault, |registry, vault| {
        let plain = format!("http://127.0.0.1:{}'", registry.service.relay().port);
        let settings = registry.read(SETTINGS);
        let check = |address: String| {
            registry.write(SETTINGS, settings.replace(&plain, &address));
            registry.run("signerd check")
        };
        let tls = format!("https://127.0.0.1:{}/'", vault.tls_port);
        check(tls.clone()).exits(1).says("a CA that is not trusted");
        check(format!(
            "{tls}\nca_file = {:?}",
            vault.sandbox.path("ca.pem")
        ))
        .ok();
        check("http://vault.example:8200'".into())
            .exits(2)
            .says("unencrypted");
        let root_policy = "path \"*\" { capabilities = [\"read\", \"update\", \"list\"] }";
        registry.write("vault.token", vault.token(root_policy));
        check(format!("{plain}\nmount = 'other'"))
            .exits(1)
            .says("check vault.mount");
    });
}

#[test]
#[ignore = "needs Vault"]
fn a_seal_outlasts_a_rotation_of_its_key() {
    with_vault(Place::SealInVault, |registry, vault| {
        vault.ask(
            "POST",
            &format!("transit/keys/{VAULT_SEAL}/rotate"),
            json!({}),
        );
        let daemon = registry.serve();
        registry.verify(&registry.sign(0..1).ok(), &daemon).ok();
    });
}
