//! `signerctl canon` beside Python's `json`, which defines the canonical form.

use pith_signer_harness::{Run, Sandbox};

#[test]
#[ignore = "needs python3"]
fn canon_agrees_with_python_on_100_000_random_values() {
    let sandbox = Sandbox::new();
    let script = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/journeys/random_values.py"
    );
    Run::of(sandbox.command("python3").args([script, "100000"]), b"").ok();
    let ours = sandbox.run("signerctl canon values.jsonl").ok().stdout;
    let theirs = sandbox.read("canonical.jsonl");
    for (number, (ours, theirs)) in (1..).zip(ours.lines().zip(theirs.lines())) {
        assert_eq!(ours, theirs, "line {number}");
    }
    assert_eq!(
        [ours, theirs].map(|text| text.lines().count()),
        [100_000; 2]
    );
}
