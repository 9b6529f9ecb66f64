//! JSON Lines: in order, with a bad line named by its number while the rest go on.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
    sync::mpsc,
    thread,
    time::Duration,
};

use pith_signer_harness::{Sandbox, documents::record};

use crate::registry::{Registry, json_lines};

#[test]
fn lines_are_signed_in_order_and_bad_ones_are_named() {
    let registry = Registry::trial();
    let mut lines: Vec<_> = (1..=2000)
        .map(|number| record(number).to_string())
        .collect();
    let bad = [
        (1, "{\"a\":"),
        (300, "[1]"),
        (301, ""),
        (1999, "{\"a\":1,\"a\":2}"),
        (2000, "{\"bundle_type\":1}"),
    ];
    bad.iter()
        .for_each(|(number, line)| lines[number - 1] = (*line).into());
    registry.write("records.jsonl", json_lines(lines));

    let run = registry
        .ctl("sign records.jsonl")
        .exits(1)
        .says("signed 1995 of 1999 documents");
    let run = run
        .says("records.jsonl: line 1, column 6")
        .says("records.jsonl:300: it is not a JSON object");
    let run = run
        .says("records.jsonl: line 1999, column")
        .says("records.jsonl:2000: ");
    let good = (1..=2000).filter(|number| bad.iter().all(|line| line.0 as u64 != *number));
    assert!(
        run.json_lines()
            .into_iter()
            .map(|mut signed| signed["canonical_record"].take())
            .eq(good.map(record))
    );
    assert_eq!(registry.log_size(), 1996);
}

#[test]
fn verify_reports_only_the_lines_that_need_a_look() {
    let registry = Registry::trial();
    let mut signed = registry.sign_records(1..=600, "signed.jsonl");
    registry
        .ctl("verify signed.jsonl --keys SITE")
        .ok()
        .says("600 of 600 documents are valid");
    signed[299]["canonical_record"]["schema_version"] = "2.0".into();
    registry.write("signed.jsonl", json_lines(signed));
    let run = registry.ctl("verify signed.jsonl --keys SITE").exits(1);
    assert_eq!(
        run.says("signed.jsonl:300: NOT VALID")
            .says("599 of 600")
            .stdout
            .lines()
            .count(),
        3
    );
    let reports = registry
        .ctl("verify signed.jsonl --keys SITE --json")
        .exits(1)
        .json_lines();
    assert!(
        reports
            .iter()
            .map(|report| report["line"].as_u64().unwrap())
            .eq(1..=600)
    );
}

#[test]
fn a_slow_pipe_gets_each_answer_before_its_next_line() {
    let registry = Registry::trial();
    let mut command = registry.command("signerctl sign -");
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let output = BufReader::new(child.stdout.take().unwrap());
    let (sender, answers) = mpsc::channel();
    thread::spawn(move || {
        output
            .lines()
            .try_for_each(|line| sender.send(line.unwrap()))
    });
    // A writer that buffers its output stops anywhere: after a blank line, or inside the next document.
    for (written, answered) in [
        ("{\"n\":1}\n", "\"n\":1"),
        ("{\"n\":2}\n\n", "\"n\":2"),
        ("{\"n\":3}\n{\"n\"", "\"n\":3"),
        (":4}\n", "\"n\":4"),
    ] {
        input.write_all(written.as_bytes()).unwrap();
        assert!(
            answers
                .recv_timeout(Duration::from_secs(60))
                .expect(written)
                .contains(answered)
        );
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_caller_with_a_rate_is_slowed_and_not_stopped() {
    let (registry, options) = Registry::with_builder("rate = 50");
    // The first run overdraws by three seconds, which is longer than one call is retried.
    for count in [200, 2] {
        registry.write("records.jsonl", json_lines((0..count).map(record)));
        registry.ctl(&format!("sign records.jsonl {options}")).ok();
    }
    assert_eq!(registry.entries("--caller builder").len(), 202);
}

#[test]
fn an_error_in_one_indented_document_has_its_line_and_column() {
    let sandbox = Sandbox::new();
    sandbox.write("record.json", "\n\n{\n\n  \"a\": 1,\n  \"é\": [1, 2,]\n}\n");
    let run = sandbox
        .run("signerctl canon record.json")
        .exits(2)
        .says("record.json: line 6, column 14");
    assert_eq!((run.stdout.len(), run.stderr.lines().count()), (0, 1));
    sandbox
        .run_with_input("signerctl canon -", " \n")
        .exits(2)
        .says("stdin is empty");
}
