//! `log proof`, `log list` and `log compare`, from public data alone.

use crate::registry::{KEY_ID, Registry, text};

#[test]
fn a_mirror_gives_the_daemons_proofs_for_documents_and_bare_digests() {
    let registry = Registry::imported();
    let digest = registry.sign_records([1], "signed.json")[0]["canonical_sha256"].take();
    let digest = text(&digest);
    registry.ctl("log audit SITE --mirror mirror").ok();
    let expected = registry.ctl("log proof signed.json").ok().stdout;
    for log in ["SITE", "mirror"] {
        for what in ["signed.json", digest, &format!("--digest sha256:{digest}")] {
            assert_eq!(
                registry
                    .ctl(&format!("log proof {what} --log {log}"))
                    .ok()
                    .stdout,
                expected
            );
        }
    }
    let unknown = "0".repeat(64);
    registry
        .ctl(&format!("log proof {unknown} --log SITE"))
        .exits(1)
        .says("not in the log");
    registry
        .ctl(&format!("log proof {unknown} --log mirror"))
        .exits(3)
        .says("not in this copy");
}

#[test]
fn a_mirrors_proof_under_a_cut_off_accuses_nobody_who_has_older_keys() {
    let registry = Registry::imported();
    registry.sign_records([1], "signed.json");
    registry.save_keys("older.json");
    registry.revoke(KEY_ID);
    registry.ctl("log audit SITE --mirror mirror").ok();
    registry.write(
        "proof",
        registry
            .ctl("log proof signed.json --log mirror")
            .ok()
            .stdout,
    );
    registry
        .ctl("verify signed.json --keys mirror --proof proof --require-logged")
        .ok();
    registry
        .ctl("verify signed.json --keys older.json --proof proof --require-logged")
        .exits(3)
        .says("fetch a newer key document");
}

#[test]
fn a_site_and_a_mirror_list_what_the_daemon_does_without_callers() {
    let registry = Registry::imported();
    let times = [0..300, 300..400, 400..600].map(|numbers| {
        registry.sign_records(numbers, "signed.jsonl")[0]["receipt"]["signed_at"].take()
    });
    registry.rotate_now();
    registry.ctl("log audit SITE --mirror mirror").ok();
    let between = format!("--since {} --until {}", text(&times[1]), text(&times[2]));
    for (filter, count) in [
        ("", 603),
        (&between, 100),
        (&format!("--key {KEY_ID}"), 602),
    ] {
        let mut expected = registry.entries(filter);
        assert_eq!(expected.len(), count);
        for entry in &mut expected {
            entry["caller"].take();
        }
        assert_eq!(registry.entries(&format!("{filter} --log SITE")), expected);
        assert_eq!(
            registry.entries(&format!("{filter} --log mirror")),
            expected
        );
    }
    registry
        .ctl("log list --log mirror --caller local")
        .exits(2);
    registry.write("mirror/log/tile/0/001", [0; 8192]);
    registry
        .ctl("log list --log mirror")
        .exits(1)
        .says("do not hash to its checkpoint");
}

#[test]
fn compare_tells_an_extension_from_a_fork_and_says_when_it_cannot() {
    let (registry, twin) = Registry::trial().split();
    let save_checkpoint =
        |name, from: &Registry| registry.write(name, from.daemon.get("/log/checkpoint").body);
    registry.sign_records(0..4, "signed.jsonl");
    registry.ctl("log audit SITE --mirror early").ok();
    save_checkpoint("early.checkpoint", &registry);
    twin.sign_records(10..14, "signed.jsonl");
    save_checkpoint("twin.checkpoint", &twin);
    registry.sign_records(4..300, "later.jsonl");
    save_checkpoint("late.checkpoint", &registry);
    registry.write(
        "late.proofs",
        registry.ctl("log proof signed.jsonl").ok().stdout,
    );
    let forged = registry
        .read("twin.checkpoint")
        .replacen("\n5\n", "\n4\n", 1);
    registry.write("forged.checkpoint", forged);
    registry.write(
        "mixed.proofs",
        twin.ctl("log proof signed.jsonl").ok().stdout
            + &registry.ctl("log proof later.jsonl").ok().stdout,
    );
    let stranger = Registry::trial();

    for (first, second, status) in [
        ("early", "SITE", 0),
        ("early.checkpoint", "SITE", 0),
        ("early.checkpoint", "late.proofs", 0),
        ("early", "late.checkpoint", 3),
        ("early.checkpoint", "late.checkpoint", 3),
        ("twin.checkpoint", "early.checkpoint", 1),
        ("twin.checkpoint", "late.proofs", 1),
        (&twin.daemon.url, "SITE", 1),
        ("mixed.proofs", "late.checkpoint", 1),
        ("forged.checkpoint", "SITE", 3),
        (&stranger.daemon.url, "SITE", 3),
        ("signed.jsonl", "SITE", 2),
    ] {
        registry
            .ctl(&format!("log compare {first} {second}"))
            .exits(status);
        registry
            .ctl(&format!("log compare {second} {first}"))
            .exits(status);
    }
    registry
        .ctl("log compare twin.checkpoint early.checkpoint")
        .says("no signature was checked");
    let checked = registry.ctl("--json log compare twin.checkpoint early.checkpoint --keys early");
    assert_eq!(checked.exits(1).json()["signatures_checked"], true);
}
