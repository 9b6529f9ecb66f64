//! Revoking a leaked key.

use std::time::Duration;

use pith_signer_harness::documents;

use crate::{
    forgery::{Thief, backdated_record},
    load::Load,
    registry::{KEY_ID, Registry, text},
    static_server::StaticServer,
};

#[tokio::test(flavor = "multi_thread")]
async fn a_backdated_receipt_verifies_before_the_revocation_and_not_after() {
    let registry = Registry::imported();
    let load = Load::start(registry.daemon.client(), 4, Duration::from_millis(100));
    load.wait_for_more(30);
    let thief = Thief::of(&registry);
    let forged = backdated_record(u64::MAX);
    registry.write("forged.json", forged.to_string());
    let with_forged_proof = |size| {
        registry.write("forged.proof", thief.proof(&forged, size));
        registry.ctl("verify forged.json --keys SITE --proof forged.proof")
    };
    registry.ctl("verify forged.json --keys SITE").ok();
    registry
        .ctl("verify forged.json --keys SITE --log SITE")
        .ok()
        .says("not logged");
    with_forged_proof(30).ok().says("logged at 2020");

    let cutoff = registry.revoke(KEY_ID)["cutoff_size"].as_u64().unwrap();
    load.wait_for_more(30);
    let outcome = load.stop().await;
    assert!(outcome.errors.is_empty(), "{:?}", outcome.errors);
    outcome.assert_logged(&registry);

    registry
        .ctl("verify forged.json --keys SITE")
        .exits(3)
        .says("needs a proof");
    with_forged_proof(cutoff)
        .exits(1)
        .says("not the one that the revocation names");
    with_forged_proof(cutoff + 1)
        .exits(1)
        .says("the log has forked");
    with_forged_proof(cutoff + 1000)
        .exits(3)
        .says("not at the cut-off");
    registry
        .ctl("log proof forged.json --log SITE")
        .exits(1)
        .says("not in the log");
    let event = documents::event(&forged).to_string();
    registry
        .run_with_input("signerctl sign -", event)
        .exits(1)
        .says("[BAD_SIGNATURE]");

    registry.write("honest.jsonl", outcome.documents());
    registry.ctl("verify honest.jsonl --keys SITE").exits(3);
    registry.write(
        "honest.proofs",
        registry.ctl("log proof honest.jsonl").ok().stdout,
    );
    registry
        .ctl("verify honest.jsonl --keys SITE --proof honest.proofs")
        .ok();
    registry.ctl("log audit SITE --mirror mirror").ok();
    for log in [
        "SITE",
        "mirror",
        &StaticServer::of(registry.path("mirror")).url,
    ] {
        registry
            .ctl(&format!("verify honest.jsonl --keys {log} --log {log}"))
            .ok();
        let forged = registry.ctl(&format!("verify forged.json --keys {log} --log {log}"));
        forged.exits(1).says("not logged before the cut-off");
    }
}

#[test]
fn the_preview_counts_what_is_kept_and_lost_and_changes_nothing() {
    let registry = Registry::imported();
    registry.sign_records(0..3, "early.jsonl");
    let late = registry.sign_records(3..5, "late.jsonl");
    registry.ctl("key rotate --at 2127-01-15 --yes").ok();
    let before = registry.status();
    let since = text(&late[0]["receipt"]["signed_at"]);
    let revoke =
        |options: &str| registry.ctl(&format!("key revoke {KEY_ID} --reason misused {options}"));

    let preview = revoke("--dry-run")
        .ok()
        .says("kept  5 logged signatures")
        .says("lost  0");
    preview
        .says("never adopted")
        .says("takes over at once")
        .says("pith-v2-2127-01 is called off");
    revoke(&format!("--dry-run --since {since}"))
        .ok()
        .says("3 kept, 2 lost");
    revoke("").exits(2).says("add --yes");
    assert_eq!(registry.status(), before);

    revoke("--yes").ok().says("5 kept, 0 lost");
    assert_eq!(registry.key_statuses(), ["revoked", "cancelled", "active"]);
    registry
        .ctl("verify early.jsonl late.jsonl --keys SITE --log SITE")
        .ok();
    revoke(&format!("--yes --since {since}"))
        .ok()
        .says("3 kept, 2 lost");
    registry
        .ctl("verify early.jsonl --keys SITE --log SITE")
        .ok();
    registry
        .ctl("verify late.jsonl --keys SITE --log SITE")
        .exits(1)
        .says("0 of 2");
    revoke("--yes")
        .exits(1)
        .says("only a recovery can loosen it");
    registry.ctl("log audit SITE").ok();
}

#[test]
fn revoking_a_retired_key_leaves_the_active_one_and_outdates_saved_proofs() {
    let registry = Registry::imported();
    registry.sign_records([1], "signed.json");
    registry.write(
        "old.proof",
        registry.ctl("log proof signed.json").ok().stdout,
    );
    registry.ctl("log audit SITE --mirror mirror").ok();
    registry.rotate_now();
    assert!(registry.revoke(KEY_ID)["new_key_id"].is_null());
    assert_eq!(registry.key_statuses(), ["revoked", "active"]);
    registry
        .ctl("verify signed.json --keys SITE --proof old.proof")
        .exits(3)
        .says("get a new proof");
    registry
        .ctl("verify signed.json --keys SITE --log mirror")
        .exits(3)
        .says("bring the mirror up to date");
    registry
        .ctl("verify signed.json --keys SITE --proof old.proof --log SITE")
        .ok()
        .says("logged at");
}
