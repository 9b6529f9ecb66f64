//! No way of restoring a backup loses a retraction.

use crate::registry::{Registry, records};

#[test]
fn a_restore_takes_the_list_from_the_mirror_and_knows_no_callers_there() {
    let mut registry = Registry::new();
    registry.signerd(0, "backup early.db").ok();
    registry.sign(0..2, "stolen.jsonl");
    registry.retract(0);
    registry.signerd(0, "backup late.db").ok();
    registry.retract(1);
    registry
        .ctl("log audit SITE --mirror mirror")
        .ok()
        .says("withdrew 1 signature");
    for backup in ["early.db", "late.db"] {
        registry.kill(0);
        registry.sandbox.run("rm -r r0").ok();
        registry
            .signerd(0, &format!("restore {backup} --log mirror --yes"))
            .ok();
        registry.start(0);
        registry.ctl("key fetch SITE --out keys.json").ok();
        registry.assert_retracted("stolen.jsonl");
        registry
            .sign_with("builder.token", 0, &records(1..2))
            .exits(1)
            .says("RETRACTED");
        registry
            .ctl("log retract --caller builder --since 1h --reason stolen --yes")
            .exits(1)
            .says("restored from a mirror");
        registry.ctl("log audit SITE --mirror mirror").ok();
    }
}

#[test]
fn a_restore_that_was_cut_short_signs_only_with_the_list_that_its_log_marks() {
    let mut registry = Registry::new();
    let sign_small = |numbers: std::ops::Range<u64>| {
        let lines: String = numbers.map(|n| format!("{{\"number\":{n}}}\n")).collect();
        registry.sign_with("builder.token", 0, &lines).ok();
    };
    registry.signerd(0, "backup backup.db").ok();
    registry.sign(0..2, "signed.jsonl");
    registry.ctl("log audit SITE --mirror before").ok();
    registry.sign(0..1, "stolen.json");
    registry.retract(0);
    // More than a restore commits at once.
    sign_small(0..16_600);
    registry.ctl("log audit SITE --mirror older").ok();
    registry.sandbox.run("cp -r older damaged").ok();
    sign_small(16_600..16_900);
    registry.retract(1);
    registry.ctl("log audit SITE --mirror damaged").ok();
    registry.kill(0);
    registry
        .sandbox
        .run("rm -r r0 damaged/log/tile/entries/064")
        .ok();

    let cut_short = registry.signerd(0, "restore backup.db --log damaged --yes");
    assert_ne!(cut_short.code, 0);
    registry
        .signerd(0, "restore --log before --yes")
        .exits(1)
        .says("marks a list of retractions");
    registry.signerd(0, "restore --log older --yes").ok();
    registry.start(0);
    registry.ctl("key fetch SITE --out keys.json").ok();
    registry.assert_retracted("stolen.json");
}

#[test]
fn a_mirror_whose_list_is_ahead_of_its_checkpoint_is_refused() {
    let mut registry = Registry::new();
    registry.ctl("log audit SITE --mirror mirror").ok();
    registry.sign(0..1, "stolen.json");
    registry.signerd(0, "backup backup.db").ok();
    registry.retract(0);
    registry
        .ctl("key fetch SITE --out mirror/pith-signing-key.json")
        .ok();
    registry.kill(0);
    registry.sandbox.run("rm -r r0").ok();
    registry
        .signerd(0, "restore backup.db --log mirror --yes")
        .exits(1)
        .says("ahead of its checkpoint");
}
