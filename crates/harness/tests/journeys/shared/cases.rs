//! The inputs that the first release got wrong, which are kept outside the project.

use std::{env, fs, os::unix::fs::symlink};

use pith_signer_harness::{Run, Sandbox};
use serde_json::Value;

/// With the files of one of the shared folders in it.
fn sandbox_with(folder: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let shared = env::var_os("PITH_SHARED").expect("set PITH_SHARED to the shared folder");
    for file in fs::read_dir(fs::canonicalize(shared).unwrap().join(folder)).unwrap() {
        let file = file.unwrap();
        symlink(file.path(), sandbox.path(file.file_name())).unwrap();
    }
    sandbox
}

fn verify(arguments: &str) -> Run {
    sandbox_with("cases").run(&format!("signerctl verify {arguments}"))
}

#[test]
#[ignore = "needs the shared folder"]
fn a_proof_that_contradicts_a_head_in_the_history_is_a_fork() {
    verify("record.json --keys keys-later.json --proof good.proof").ok();
    verify("record.json --keys keys-later.json --proof forked.proof")
        .exits(1)
        .says("the log has forked");
}

#[test]
#[ignore = "needs the shared folder"]
fn a_false_proof_beside_a_good_one_is_not_valid_in_both_orders() {
    verify("record.json --keys keys.json --proof good.proof").ok();
    for proofs in [
        "--proof good.proof --proof false.proof",
        "--proof false.proof --proof good.proof",
    ] {
        verify(&format!("record.json --keys keys.json {proofs}"))
            .exits(1)
            .says("has a false proof");
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn an_unrelated_proof_is_named_in_a_warning() {
    verify("record.json --keys keys.json --proof unrelated.proof")
        .ok()
        .says("warning: the proof in unrelated.proof is of no use");
}

#[test]
#[ignore = "needs the shared folder"]
fn a_replaced_payload_is_undecided() {
    verify("replaced-payload.json --keys keys.json")
        .exits(3)
        .says("does not hash to payload_sha256");
}

#[test]
#[ignore = "needs the shared folder"]
fn an_audit_warns_of_a_log_that_is_dated_ahead() {
    sandbox_with("cases")
        .run("signerctl log audit postdated-log")
        .ok()
        .says("entry at 9022-05-10T00:00:00.000000Z")
        .says("years ahead of this machine's clock");
}

#[test]
#[ignore = "needs the shared folder"]
fn the_real_record_with_another_source_is_not_valid() {
    let sandbox = sandbox_with("pith");
    let mut record: Value = serde_json::from_str(&sandbox.read("record-BEWL46TU.json")).unwrap();
    let verify_copy = |record: &Value| {
        sandbox.write("copy.json", record.to_string());
        sandbox.run("signerctl verify copy.json --keys key-entry.json")
    };
    verify_copy(&record).ok();

    record["source"]["id"] = "2404.00001".into();
    verify_copy(&record)
        .exits(1)
        .says("in source: id is \"2404.00001\", but the signed canonical_record has");
}
