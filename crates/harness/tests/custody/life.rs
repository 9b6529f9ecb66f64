//! All that happens to a registry, with each backend and each store.

use crate::{
    registry::{
        INIT, Registry,
        Store::{self, *},
    },
    service::Place,
};

const FAR: u64 = 200;

for_each! {
    a_whole_life:
    sealed_on_sqlite = Sealed, Sqlite, 0;
    sealed_on_postgres = Sealed, Postgres, 0;
    token_on_sqlite = Token, Sqlite, 0;
    token_on_postgres = Token, Postgres, 0;
    far_token_on_postgres = Token, Postgres, FAR;
    vault_on_sqlite = Vault, Sqlite, 0;
    vault_on_postgres = Vault, Postgres, 0;
    far_vault_on_postgres = Vault, Postgres, FAR;
    aws_kms_on_sqlite = AwsKms, Sqlite, 0;
    aws_kms_on_postgres = AwsKms, Postgres, 0;
    far_aws_kms_on_postgres = AwsKms, Postgres, FAR;
    seal_in_vault_on_sqlite = SealInVault, Sqlite, 0;
    far_seal_in_vault_on_postgres = SealInVault, Postgres, FAR;
    seal_in_aws_kms_on_sqlite = SealInAwsKms, Sqlite, 0;
    far_seal_in_aws_kms_on_postgres = SealInAwsKms, Postgres, FAR;
}

fn a_whole_life(place: Place, store: Store, latency: u64) {
    // One signs, and one is the log's.
    let live_keys = if place.holds_keys() { 2 } else { 0 };
    let registry = Registry::unborn(place, store);
    registry.service.set_latency(latency);
    registry.run(INIT).ok();
    assert_eq!(
        registry.path("signer-data/seal.key").exists(),
        place == Place::Sealed
    );
    let daemon = registry.serve();
    let mut signed = vec![registry.sign(0..5).ok()];

    let first_key = registry.active_key();
    registry
        .run("signerctl key rotate --in 3s --force --yes")
        .ok();
    while registry.active_key() == first_key {
        signed.push(registry.sign(0..2).ok());
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
    signed.push(registry.sign(5..7).ok());
    registry.wait_for_key_count(live_keys);

    let leaked = registry.active_key();
    registry
        .run(&format!(
            "signerctl key revoke {leaked} --reason leak --yes"
        ))
        .ok();
    assert_ne!(registry.active_key(), leaked);
    registry.wait_for_key_count(live_keys);

    registry.run("signerd backup signer.backup").ok();
    if place.holds_keys() {
        // The backup lacks this key, and a restore finds it in the service.
        registry.run("signerctl key rotate --now --yes").ok();
    }
    signed.push(registry.sign(7..9).ok());
    registry.audit(&daemon);
    daemon.stop();
    registry.lose_store();
    registry
        .run("signerd restore signer.backup --log mirror --yes")
        .ok();
    let daemon = registry.serve();
    signed.push(registry.sign(9..11).ok());
    registry.audit(&daemon);
    daemon.stop();

    registry.recover();
    let daemon = registry.serve();
    signed.push(registry.sign(11..13).ok());
    registry.audit(&daemon);
    for signed in &signed {
        registry.verify(signed, &daemon).ok();
    }
    registry.wait_for_key_count(live_keys);
    let check = registry.run("signerd check").ok();
    assert!(!check.stdout.contains("stray"), "{}", check.stdout);

    for key in registry.backed_up_keys() {
        let handle = str::from_utf8(&key[1..]).unwrap_or_default();
        let is_a_name = handle.starts_with("pith-signer-") || handle.starts_with("arn:aws:kms:");
        assert_eq!(is_a_name, place.holds_keys());
    }
}
