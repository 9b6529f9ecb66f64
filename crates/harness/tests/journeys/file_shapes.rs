//! Many documents in one file, in each shape that people have them, and several files at once.

use pith_signer_harness::documents::record;
use serde_json::{Value, json};

use crate::{
    forgery::backdated_record,
    registry::{Registry, json_lines},
};

fn shapes(documents: &[Value]) -> Vec<String> {
    let array = json!(documents);
    let spread: Vec<_> = documents
        .iter()
        .map(|document| format!("{document:#}"))
        .collect();
    let compact: Vec<_> = documents.iter().map(Value::to_string).collect();
    vec![
        array.to_string(),
        format!("{array:#}\n"),
        format!("[\n{}\n]", compact.join(",\n")),
        format!("{:#}\n{}\n", json!(documents[..1]), json!(documents[1..])),
        spread.join("\n"),
        spread.join("\r\n\r\n\u{feff}"),
        spread.concat(),
        compact.concat(),
        format!("{}\n{}", compact[0], spread[1..].join("\n")),
    ]
}

#[test]
fn arrays_and_streams_are_signed_verified_and_adopted_as_json_lines_are() {
    let registry = Registry::imported();
    let records = [1, 2, 3].map(record);
    for text in shapes(&records) {
        let signed = registry
            .run_with_input("signerctl sign -", &text)
            .ok()
            .json_lines();
        assert!(
            signed
                .iter()
                .map(|signed| &signed["canonical_record"])
                .eq(&records),
            "{text}"
        );
    }
    for text in shapes(&[4, 5, 6].map(backdated_record)) {
        registry.write("signed.json", text);
        let adoption = registry
            .ctl("--json log adopt signed.json --yes")
            .ok()
            .json();
        assert_eq!(
            adoption["adopted"].as_u64().unwrap() + adoption["already_logged"].as_u64().unwrap(),
            3
        );
        registry
            .ctl("verify signed.json --keys SITE --log SITE --require-logged")
            .ok()
            .says("3 of 3 documents are valid");
    }
}

#[test]
fn a_bad_document_among_others_is_named_by_its_own_line() {
    let registry = Registry::trial();
    let sign = |text: &str| registry.run_with_input("signerctl sign -", text).exits(2);
    let run = sign("{\n  \"a\": 1\n}\n{\n  \"a\": 2,,\n}\n{\n  \"a\": 3\n}\n");
    assert_eq!(run.says("line 5, column 10").json_lines().len(), 2);
    let run = sign("[\n  {\"a\": 1},\n  {\"a\": 2}, {\"b\": 1, \"b\": 2}\n]");
    assert_eq!(run.says("line 3, column 22").json_lines().len(), 2);
}

#[test]
fn no_part_of_a_broken_value_is_taken_for_a_document() {
    let registry = Registry::trial();
    for text in [
        "[]",
        "[\n{\"a\": 1},\n{\"a\": 2}",
        "[{\"a\": 1}{\"a\": 2}]",
        "{\n  \"a\": 1\n  },\n  \"b\": {\"c\": 2}\n}\n",
        "  \"a\": [\n    {\"c\": 2}\n  ]\n}\n",
    ] {
        let run = registry.run_with_input("signerctl sign -", text).exits(2);
        assert_eq!(run.stdout, "", "{text}");
    }
    registry.write("empty.json", "[]");
    registry
        .ctl("verify empty.json --keys SITE")
        .exits(2)
        .says("the list is empty");
    assert_eq!(registry.log_size(), 1);
}

#[test]
fn sign_takes_several_files_and_names_those_that_it_cannot_read() {
    let registry = Registry::trial();
    registry.write("one.json", format!("{:#}", record(1)));
    registry.write("two.jsonl", json_lines([record(2), record(3)]));
    registry.write("folder/three.json", "{}");
    registry.write("four.gz", [0x1f, 0x8b, 8, 0, 0xff]);
    let run = registry
        .ctl("sign one.json folder four.gz two.jsonl")
        .exits(2);
    let signed = run
        .says("folder is a folder")
        .says("four.gz is compressed with gzip")
        .json_lines();
    assert!(
        signed
            .iter()
            .map(|signed| &signed["canonical_record"])
            .eq(&[1, 2, 3].map(record))
    );
    registry
        .ctl("verify one.json --keys four.gz")
        .exits(2)
        .says("four.gz is compressed with gzip");
}
