//! Backups, and catching up before a restored store signs.

use pith_signer_harness::{Daemon, Run};

use crate::registry::{Registry, STORE};

/// `old.backup` has 11 entries, `stale` mirrors 21 and `mirror` all 601. The daemon has stopped.
/// Returns what was signed last.
pub fn with_a_past(registry: &Registry) -> Run {
    let daemon = registry.serve();
    registry.sign(0..10).ok();
    registry
        .run("signerd backup old.backup")
        .ok()
        .says("11 entries");
    registry.sign(10..20).ok();
    registry.mirror(&daemon, "stale").ok();
    let last = registry.sign(20..600).ok();
    registry.mirror(&daemon, "mirror").ok();
    daemon.stop();
    last
}

#[track_caller]
fn assert_read_only(registry: &Registry) {
    let daemon = registry.serve();
    registry.sign(0..1).exits(1).says("READ_ONLY");
    assert_eq!(
        [
            daemon.probe("/readyz").status,
            daemon.get("/pith-signing-key.json").status
        ],
        [503, 200]
    );
}

/// Signs, and has the mirror check that the log extends the checkpoint from before the loss.
#[track_caller]
fn assert_continues(registry: &Registry) -> Daemon {
    let daemon = registry.serve();
    registry.sign(600..601).ok();
    let audit = registry.mirror(&daemon, "mirror").ok().json();
    assert_eq!([&audit["log_size"], &audit["new_entries"]], [602, 1]);
    daemon
}

/// Returns the run of `recovery prepare`.
pub fn recover(registry: &Registry) -> Run {
    let prepared = registry
        .run("signerd recovery prepare --out request.json")
        .ok();
    registry
        .run("signerctl recovery sign request.json --key recovery.key --out approval.json --yes")
        .ok();
    registry
        .run("signerd recovery apply approval.json --yes")
        .ok();
    prepared
}

#[test]
fn an_old_backup_signs_only_once_it_has_caught_up() {
    let registry = Registry::recoverable();
    let last = with_a_past(&registry);
    registry
        .run("signerd restore old.backup")
        .exits(1)
        .says("never replaced");
    registry.lose_data_folder();
    registry
        .run("signerd restore old.backup")
        .ok()
        .says("cannot sign yet");
    assert_read_only(&registry);

    registry
        .run("signerd restore --log mirror")
        .exits(2)
        .says("--yes");
    assert_read_only(&registry);
    registry
        .run("signerd restore --log mirror --yes")
        .ok()
        .says("caught up at 601 entries");
    let daemon = assert_continues(&registry);
    let digest = last.json_lines()[300]["canonical_sha256"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(daemon.get(&format!("/log/proof/{digest}")).status, 200);
}

#[test]
fn a_backup_that_is_copied_into_place_cannot_sign() {
    let registry = Registry::recoverable();
    with_a_past(&registry);
    registry.lose_data_folder();
    std::fs::copy(registry.path("old.backup"), registry.path(STORE)).unwrap();
    assert_read_only(&registry);
}

#[test]
fn a_mirror_that_stops_short_of_the_head_last_seen_is_not_enough() {
    let registry = Registry::recoverable();
    with_a_past(&registry);
    std::fs::remove_file(registry.path(STORE)).unwrap();
    registry
        .run("signerd restore old.backup --log stale --yes")
        .exits(1)
        .says("does not reach far enough");
    registry.fails_to_start("signerd serve", "rolled back");
    registry.run("signerd restore --log mirror --yes").ok();
    assert_continues(&registry);
}

#[test]
fn a_mirror_of_a_fork_or_another_registry_or_a_spoilt_one_is_refused() {
    let registry = Registry::recoverable();
    registry.run("cp -a signer-data twin").ok();
    with_a_past(&registry);
    let twin = registry.start("signerd serve --data twin");
    registry
        .run_with_input(
            &format!("signerctl sign - --server {}", twin.socket),
            "{}\n".repeat(30),
        )
        .ok();
    registry.mirror(&twin, "fork").ok();
    registry
        .mirror(&registry.start("signerd dev --data trial"), "foreign")
        .ok();
    registry.run("cp -a mirror spoilt").ok();
    let bundle = registry.path("spoilt/log/tile/entries/001");
    let mut bytes = std::fs::read(&bundle).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(bundle, bytes).unwrap();

    registry.lose_data_folder();
    registry.run("signerd restore old.backup").ok();
    for mirror in ["fork", "foreign"] {
        registry
            .run(&format!("signerd restore --log {mirror} --yes"))
            .exits(1)
            .says("does not continue");
    }
    registry.run("signerd restore --log spoilt --yes").exits(1);
    assert_read_only(&registry);
    registry.run("signerd restore --log mirror --yes").ok();
    assert_continues(&registry);
}

#[test]
fn a_data_folder_that_came_back_whole_from_a_snapshot_can_catch_up() {
    let registry = Registry::recoverable();
    registry.run("cp -a signer-data snapshot").ok();
    with_a_past(&registry);
    registry
        .run("signerd restore --log stale --yes")
        .ok()
        .says("nothing to do");
    registry.run("signerd check").ok();
    registry.run("rm -r signer-data").ok();
    registry.run("mv snapshot signer-data").ok();
    registry
        .run("signerd restore --log mirror --yes")
        .ok()
        .says("caught up at 601 entries");
    assert_continues(&registry);
}

#[test]
fn with_no_mirror_left_a_recovery_declares_the_loss() {
    let registry = Registry::recoverable();
    let last = with_a_past(&registry);
    std::fs::remove_file(registry.path(STORE)).unwrap();
    registry.run("signerd restore old.backup").ok();
    recover(&registry).says("declares whatever it lacks to be lost");

    let daemon = registry.serve();
    let signed = registry.sign(0..1).ok();
    assert_ne!(
        signed.json()["receipt"]["key_id"],
        last.json_lines()[0]["receipt"]["key_id"]
    );
    registry.verify(&signed, &daemon).ok();
    assert_eq!(
        registry.mirror(&daemon, "fresh").ok().json()["log_size"],
        13
    );
    registry.mirror(&daemon, "mirror").exits(1);
}

#[test]
fn a_backup_from_before_a_rollover_lacks_the_key_and_is_recovered_with_no_loss() {
    let registry = Registry::recoverable();
    let daemon = registry.serve();
    registry.run("signerd backup old.backup").ok();
    registry.run("signerctl key rotate --now --yes").ok();
    let signed = registry.sign(0..3).ok();
    registry.mirror(&daemon, "mirror").ok();
    daemon.stop();
    registry.lose_data_folder();

    registry
        .run("signerd restore old.backup --log mirror --yes")
        .ok()
        .says("cannot sign");
    recover(&registry);
    let daemon = registry.serve();
    registry.sign(3..4).ok();
    registry.verify(&signed, &daemon).ok();
    assert_eq!(
        registry.mirror(&daemon, "mirror").ok().json()["new_entries"],
        2
    );
}

#[test]
fn a_backup_replaces_no_file_and_only_a_whole_one_is_restored() {
    let registry = Registry::new("");
    registry.run("signerd backup whole.backup").ok();
    registry
        .run("signerd backup whole.backup")
        .exits(1)
        .says("already exists");
    let whole = std::fs::read(registry.path("whole.backup")).unwrap();
    registry.lose_data_folder();
    for bytes in [&whole[..whole.len() / 2], b"", b"not a backup"] {
        registry.write("bad.backup", bytes);
        registry
            .run("signerd restore bad.backup")
            .exits(1)
            .says("not a whole backup");
    }
    registry.run("signerd restore whole.backup").ok();
}
