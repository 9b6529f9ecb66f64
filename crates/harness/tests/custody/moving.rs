//! From one backend to another by a rollover, and from one seal to another by `reseal`.

use pith_signer_harness::isolated;

use crate::{
    registry::{Registry, Store::Sqlite},
    service::{KMS_SEAL, Place, Service, VAULT_SEAL},
};

#[test]
#[ignore = "needs SoftHSM2, Vault, MiniStack and the feature aws-kms"]
fn a_registry_goes_round_every_backend_by_rollovers_and_leaves_no_key_behind() {
    isolated(|| {
        let mut registry = Registry::new(Place::Sealed, Sqlite);
        let places = [Place::Token, Place::Vault, Place::AwsKms, Place::Sealed];
        let services = places.map(|place| Service::start(place, &mut registry.sandbox));
        let tables: String = services.iter().map(Service::settings).collect();
        let mut signed = Vec::new();
        for place in places {
            registry.configure(&(place.choice() + &tables));
            let daemon = registry.serve();
            registry.run("signerctl key rotate --now --yes").ok();
            signed.push(registry.sign(0..2).ok());
            let expected = places.map(|other| usize::from(other == place && place.holds_keys()));
            pith_signer_harness::eventually("only this backend has a key", || {
                services.each_ref().map(Service::key_count) == expected
            });
            for signed in &signed {
                registry.verify(signed, &daemon).ok();
            }
            registry.audit(&daemon);
            daemon.stop();
        }
    });
}

#[test]
#[ignore = "needs Vault, MiniStack and the feature aws-kms"]
fn reseal_goes_round_every_form_of_seal() {
    isolated(|| {
        let mut registry = Registry::new(Place::Sealed, Sqlite);
        let vault = Service::start(Place::SealInVault, &mut registry.sandbox);
        let _kms = Service::start(Place::SealInAwsKms, &mut registry.sandbox);
        registry.write_secret("passphrase", "correct horse");
        registry.configure(&vault.settings());
        for (setting, value, folder) in [
            ("vault_key", VAULT_SEAL, ""),
            ("aws_kms_key", KMS_SEAL, ""),
            ("passphrase_file", "passphrase", "../"),
            ("aws_kms_key", KMS_SEAL, ""),
            ("vault_key", VAULT_SEAL, ""),
            ("key_file", "new.key", "../"),
        ] {
            let option = setting.replace('_', "-");
            registry
                .run(&format!("signerd reseal --{option} {value}"))
                .ok()
                .says("resealed 2 keys");
            registry
                .run("signerd check")
                .exits(1)
                .says(&format!("set seal.{setting}"));
            registry.configure(&format!(
                "seal.{setting} = '{folder}{value}'\n{}",
                vault.settings()
            ));
            registry.run("signerd check").ok();
        }
        let daemon = registry.serve();
        registry.verify(&registry.sign(0..1).ok(), &daemon).ok();
    });
}

for_each! {
    a_reseal_to_a_key_that_is_not_there_changes_nothing:
    vault = SealInVault, "--vault-key absent", "denied";
    aws_kms = SealInAwsKms, "--aws-kms-key alias/absent", "there is none of that name";
}

fn a_reseal_to_a_key_that_is_not_there_changes_nothing(place: Place, option: &str, cause: &str) {
    let registry = Registry::new(place, Sqlite);
    let before = registry.backed_up_keys();
    assert_ne!(
        registry
            .run(&format!("signerd reseal {option}"))
            .says(cause)
            .code,
        0
    );
    assert_eq!(registry.backed_up_keys(), before);
}
