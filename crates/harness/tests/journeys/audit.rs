//! `log audit`: what it catches, where it says the fault is, and how little a later run reads.

use std::fs;

use pith_signer_core::log::Entry;

use crate::{
    forgery::backdated_record,
    registry::{KEY_ID, Registry},
    static_server::StaticServer,
};

/// 600 entries, mirrored into `mirror`. The first five are of the five kinds.
fn mirrored() -> Registry {
    let registry = Registry::imported();
    registry.sign_family(0);
    registry
        .run_with_input(
            "signerctl log adopt - --yes",
            backdated_record(1).to_string(),
        )
        .ok();
    registry.rotate_now();
    registry.sign_records(7..600, "signed.jsonl");
    registry
        .ctl("log audit SITE --mirror mirror")
        .ok()
        .says("600 entries, 3 statements, 2 keys");
    registry
}

/// Requires that an audit fails, with these words, while one bit of a file is changed.
#[track_caller]
fn assert_caught(registry: &Registry, file: &str, offset: usize, words: &str) {
    let path = registry.path("mirror/log").join(file);
    let mut bytes = fs::read(&path).unwrap();
    let mut flip = || {
        bytes[offset] ^= 1;
        fs::write(&path, &bytes).unwrap();
    };
    flip();
    registry.ctl("log audit mirror").exits(1).says(words);
    flip();
}

#[test]
fn a_changed_byte_in_any_tile_or_entry_is_located() {
    let registry = mirrored();
    let framed = 2 + Entry::LENGTH;
    // In the length, version, kind, time, key, digest and signature, each in turn in every kind of entry.
    for (index, field) in
        (0..5).flat_map(|index| [1, 2, 3, 11, 12, 40, 123].map(|field| (index, field)))
    {
        let words = format!("entry {index}, in tile/entries/000");
        assert_caught(
            &registry,
            "tile/entries/000",
            index * framed + field,
            &words,
        );
    }
    assert_caught(
        &registry,
        "tile/entries/002.p/88",
        87 * framed + 40,
        "entry 599, in tile/entries/002.p/88",
    );
    assert_caught(
        &registry,
        "tile/0/001",
        32,
        "entry 257, in tile/entries/001, does not match its hash in tile/0/001",
    );
    assert_caught(&registry, "tile/0/002.p/88", 88 * 32 - 1, "entry 599");
    assert_caught(&registry, "tile/1/000.p/2", 63, "hash 1 in tile/1/000.p/2");
    assert_caught(
        &registry,
        "checkpoint",
        "trial.localhost\n60".len(),
        "not signed by the log key",
    );
    registry.ctl("log audit mirror").ok();
}

#[test]
fn an_entry_changed_together_with_its_hash_is_located() {
    let registry = mirrored();
    let entries = registry.path("mirror/log/tile/entries/001");
    let hashes = registry.path("mirror/log/tile/0/001");
    let mut bundle: Vec<_> = Entry::decode_bundle(&fs::read(&entries).unwrap())
        .map(Result::unwrap)
        .collect();
    bundle[44].digest.0[0] ^= 1;
    fs::write(entries, Entry::encode_bundle(&bundle)).unwrap();
    fs::write(
        hashes,
        bundle
            .iter()
            .flat_map(|entry| entry.leaf_hash().0)
            .collect::<Vec<_>>(),
    )
    .unwrap();
    registry
        .ctl("log audit mirror")
        .exits(1)
        .says("entry 300 has a bad signature");
}

#[test]
fn a_missing_or_short_tile_is_named() {
    let registry = mirrored();
    registry.write("mirror/log/tile/entries/001", [0; 124]);
    registry
        .ctl("log audit mirror")
        .exits(1)
        .says("tile/entries/001 has 124 bytes");
    fs::remove_file(registry.path("mirror/log/tile/entries/001")).unwrap();
    registry
        .ctl("log audit mirror")
        .exits(1)
        .says("truncated: tile/entries/001 is missing");
}

#[test]
fn a_truncated_log_and_a_fork_are_located_and_the_evidence_is_kept() {
    let registry = Registry::trial();
    registry.sign_records(1..300, "shared.jsonl");
    let (registry, twin) = registry.split();
    registry.sign_records(300..310, "ours.jsonl");
    registry.ctl("log audit SITE --mirror mirror").ok();
    let audit_twin = || {
        registry
            .ctl(&format!("log audit {} --mirror mirror", twin.daemon.url))
            .exits(1)
    };
    audit_twin().says("truncated: it has 300 entries, and had 310");
    assert!(!registry.path("mirror/evidence").exists());

    // Shorter than ours, as long, and longer.
    for numbers in [1000..1005, 1005..1010, 1010..1300] {
        twin.sign_records(numbers, "theirs.jsonl");
        let run = audit_twin().says("forked: it differs from the earlier one from entry 300 on");
        let (_, command) = run.stderr.rsplit_once("  signerctl ").unwrap();
        registry.ctl(command).exits(1).says("the log has forked");
        let evidence = command
            .split(' ')
            .nth(2)
            .unwrap()
            .trim_end_matches("/saved");
        for (side, daemon) in [("saved", &registry.daemon), ("offered", &twin.daemon)] {
            assert_eq!(
                registry.read(&format!("{evidence}/{side}.checkpoint")),
                daemon.get("/log/checkpoint").text()
            );
        }
    }
    registry
        .ctl("log audit SITE --mirror mirror")
        .ok()
        .says("310 entries (0 new)")
        .says("an earlier audit found that this log has forked");
}

#[test]
fn a_file_that_may_only_be_stale_leaves_an_audit_undecided() {
    let registry = Registry::trial();
    registry.ctl("log audit SITE --mirror mirror").ok();
    registry.save_keys("older.json");
    registry.rotate_now();
    registry.save_keys("newer.json");
    registry
        .ctl("log audit mirror --keys newer.json")
        .exits(3)
        .says("stale, or it is a rollback");
    registry.save_keys("mirror/pith-signing-key.json");
    registry
        .ctl("log audit mirror")
        .exits(3)
        .says("the checkpoint is stale, or the log is truncated: its size is 1");

    registry.ctl("log audit SITE --mirror mirror").ok();
    registry.write("mirror/pith-signing-key.json", registry.read("older.json"));
    registry
        .ctl("log audit mirror")
        .exits(3)
        .says("entry 1 is a statement that the key document lacks");
}

#[test]
fn an_audit_names_new_statements_and_prints_json_whatever_it_finds() {
    let registry = Registry::imported();
    registry.ctl("log audit SITE --mirror mirror").ok();
    registry.revoke(KEY_ID);
    let report = registry
        .ctl("--json log audit SITE --mirror mirror")
        .ok()
        .json();
    let statements = report["new_statements"].as_array().unwrap();
    let actions: Vec<_> = statements
        .iter()
        .map(|statement| &statement["action"])
        .collect();
    assert_eq!(actions, ["schedule", "activate", "revoke"]);
    assert_eq!(statements[2]["key_id"], KEY_ID);
    assert_eq!(report["last_entry_at"], statements[2]["time"]);
    registry
        .ctl("log audit mirror")
        .ok()
        .says("was revoked at log size");

    let verdict = |arguments: &str, status| {
        let mut report = registry
            .ctl(&format!("--json log audit {arguments}"))
            .exits(status)
            .json();
        assert!(report["problems"][0].is_string());
        report["verdict"].take()
    };
    assert_eq!(verdict("nowhere", 2), "failed");
    assert_eq!(verdict("SITE/nowhere", 4), "unreachable");
    assert_eq!(
        verdict(&format!("SITE --trust {}", "0".repeat(64)), 3),
        "undecided"
    );
    registry.write("mirror/log/tile/0/000.p/4", [0; 128]);
    assert_eq!(verdict("mirror", 1), "not sound");
}

#[test]
fn a_static_server_serves_a_mirror_and_a_later_run_reads_only_what_is_new() {
    let registry = mirrored();
    let server = StaticServer::of(registry.path("mirror"));
    let audit = |new_entries: u64| {
        let report = registry
            .ctl(&format!("log audit {} --mirror copy --json", server.url))
            .ok()
            .json();
        assert_eq!(
            (&report["new_entries"], &report["log_root"]),
            (&new_entries.into(), &registry.status()["log_root"])
        );
        let mut tiles: Vec<_> = server
            .requests()
            .into_iter()
            .filter(|path| path.contains("/tile/"))
            .collect();
        tiles.sort();
        tiles.dedup();
        tiles
            .iter()
            .map(|path| path.replace("/log/tile/", ""))
            .collect::<Vec<_>>()
    };
    assert_eq!(audit(600).len(), 7);
    assert_eq!(audit(0), [""; 0]);
    registry.sign_records(600..800, "more.jsonl");
    registry
        .ctl("log audit SITE --mirror mirror")
        .ok()
        .says("(200 new)");
    assert_eq!(
        audit(200),
        [
            "0/002",
            "0/003.p/32",
            "1/000.p/3",
            "entries/002",
            "entries/003.p/32"
        ]
    );
    registry.ctl("log audit copy").ok().says("800 entries");
}
