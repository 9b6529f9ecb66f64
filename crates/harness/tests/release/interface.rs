//! A program written against a release keeps working. The release itself says what is expected:
//! whatever its two programs print together, any mix with today's must print too.

use std::collections::BTreeSet;

use pith_signer_harness::{Release, Sandbox};
use serde_json::{Value, json};

use crate::journey;

/// Text that scripts compare. Other text has keys or times in it, or is meant for people.
const FIXED_TEXT: [&str; 11] = [
    "algorithm",
    "caller",
    "event_type",
    "file",
    "key_status",
    "kind",
    "origin",
    "pith_number",
    "place",
    "status",
    "verdict",
];

#[test]
#[ignore = "needs the released programs"]
fn a_released_signerctl_works_with_this_daemon() {
    behaves_as_each_release("released-signerctl", "signerd");
}

#[test]
#[ignore = "needs the released programs"]
fn this_signerctl_works_with_a_released_daemon() {
    behaves_as_each_release("signerctl", "released-signerd");
}

#[test]
#[ignore = "needs the released programs"]
fn these_programs_keep_every_released_field_and_metric() {
    behaves_as_each_release("signerctl", "signerd");
}

#[test]
#[ignore = "needs the released programs"]
fn every_released_command_and_option_is_still_there() {
    for release in Release::all() {
        let mut sandbox = Sandbox::new();
        release.install(&mut sandbox);
        let mut pending = vec!["signerd".to_owned(), "signerctl".to_owned()];
        let mut checked = 0;
        while let Some(command) = pending.pop() {
            let released = sandbox
                .run(&format!("released-{command} --help"))
                .ok()
                .stdout;
            let present = sandbox.run(&format!("{command} --help")).ok().stdout;
            let present = options(&present);
            for option in options(&released) {
                assert!(present.contains(option), "`{command}` has lost {option}");
                checked += 1;
            }
            pending.extend(subcommands(&released).map(|name| format!("{command} {name}")));
        }
        assert!(checked > 200, "only {checked} options were found");
    }
}

#[test]
fn a_field_that_is_gone_or_changed_is_noticed_and_a_new_one_is_not() {
    let released =
        json!({ "pin": "ab", "next": null, "keys": [{ "status": "active", "size": 1 }] });
    let mut present = released.clone();
    present["pin"] = json!("cd");
    present["keys"][0]["added"] = json!(true);
    assert_eq!(differences("", &released, &present), [""; 0]);
    for (pointer, value) in [
        ("/pin", json!(1)),
        ("/keys", json!([])),
        ("/keys/0", json!({ "size": 1 })),
        ("/keys/0/status", json!("Active")),
        ("/keys/0/size", json!(2)),
        ("/next", json!("")),
    ] {
        let mut changed = present.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        assert_eq!(differences("", &released, &changed).len(), 1, "{pointer}");
    }
}

fn behaves_as_each_release(signerctl: &str, signerd: &str) {
    for release in Release::all() {
        let released = journey::run(&release, "released-signerctl", "released-signerd");
        let present = journey::run(&release, signerctl, signerd);
        assert_eq!(released.outputs.len(), present.outputs.len());
        let mut broken = Vec::new();
        for ((command, before), (_, now)) in released.outputs.iter().zip(&present.outputs) {
            broken.extend(differences(command, &json!(before), &json!(now)));
        }
        assert!(
            released
                .metrics
                .contains("signerd_signatures_total{caller=}")
        );
        for metric in released.metrics.difference(&present.metrics) {
            broken.push(format!("the metric {metric} is gone"));
        }
        assert!(broken.is_empty(), "since {}: {broken:#?}", release.version);
    }
}

/// Where `present` would surprise a reader of `released`.
fn differences(place: &str, released: &Value, present: &Value) -> Vec<String> {
    let field = place.rsplit('/').next().unwrap();
    let mut found = Vec::new();
    match (released, present) {
        (Value::Object(released), Value::Object(present)) => {
            for (name, value) in released {
                let place = format!("{place}/{name}");
                match present.get(name) {
                    Some(now) => found.extend(differences(&place, value, now)),
                    None => found.push(format!("{place} is gone")),
                }
            }
        }
        (Value::Array(released), Value::Array(present)) if released.len() == present.len() => {
            for (index, (value, now)) in released.iter().zip(present).enumerate() {
                found.extend(differences(&format!("{place}/{index}"), value, now));
            }
        }
        (Value::String(_), Value::String(_)) if !FIXED_TEXT.contains(&field) => {}
        _ if released == present => {}
        _ => found.push(format!("{place} was {released}, and is {present}")),
    }
    found
}

/// The long and short options that a page of help lists.
fn options(help: &str) -> BTreeSet<&str> {
    let mut options = BTreeSet::new();
    for line in help.lines() {
        let words = line.split_whitespace();
        let names = words.take_while(|word| word.starts_with('-') && word.len() > 1);
        options.extend(names.map(|name| name.trim_end_matches(',')));
    }
    options
}

fn subcommands(help: &str) -> impl Iterator<Item = &str> {
    help.lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next())
        .filter(|name| *name != "help")
}
