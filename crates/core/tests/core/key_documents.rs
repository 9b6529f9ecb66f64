//! The key document and bare entries: what is written, and each way to tamper with it.

use pith_signer_core::{
    history::{Action, BrokenRule, History, HistoryError},
    key_document::{self, KeyDocumentError},
    key_entry::Publication,
    published_keys::PublishedKeys,
};
use pith_signer_fixtures::{Registry, at, fingerprint, id, key, schedule};

use crate::signing::{assert_refused, each_leaf_changed, with};
use serde_json::{Value, json};

/// Key 1 is revoked, 2 active, 3 cancelled and 4 next.
fn document() -> Value {
    let mut registry = Registry::rotated();
    registry.revoke(1, 3, 110, 2).unwrap();
    registry.state(schedule(3, 200), 120, &[2, 3]).unwrap();
    registry
        .state(Action::Cancel { key_id: id(3) }, 130, &[2])
        .unwrap();
    registry.state(schedule(4, 300), 140, &[2, 4]).unwrap();
    let publication = Publication {
        site: "https://registry.example".into(),
        notes: "Notes.".into(),
    };
    serde_json::from_str(&key_document::write(&registry.history, &publication)).unwrap()
}

fn edited(list: &str, edit: impl FnOnce(&mut Vec<Value>)) -> Result<History, KeyDocumentError> {
    let mut document = document();
    edit(document[list].as_array_mut().unwrap());
    key_document::read(&document.to_string())
}

pub fn bare(n: u8) -> Value {
    json!({"key_id": id(n), "public_key_b64": key(n).public()})
}

#[test]
fn the_active_key_is_on_top_and_untrusted_keys_are_apart() {
    let document = document();
    let names: Vec<_> = document.as_object().unwrap().keys().skip(10).collect();
    assert_eq!(
        names,
        ["origin", "keys", "untrusted_keys", "log", "history"]
    );
    assert_eq!(
        (&document["key_id"], &document["rotates_at"]),
        (&json!(id(2)), &json!(at(300)))
    );
    let statuses = |list: &str| {
        Vec::from_iter(
            document[list]
                .as_array()
                .unwrap()
                .iter()
                .map(|key| &key["status"]),
        )
    };
    assert_eq!(statuses("keys"), ["active", "next"]);
    assert_eq!(statuses("untrusted_keys"), ["revoked", "cancelled"]);
}

#[test]
fn an_edited_reordered_or_dropped_statement_each_has_its_own_reason() {
    let broken_rule = |edit: fn(&mut Vec<Value>)| match edited("history", edit) {
        Err(KeyDocumentError::History(HistoryError {
            position: 1,
            broken_rule,
        })) => broken_rule,
        other => panic!("{other:?}"),
    };
    assert_eq!(
        broken_rule(|all| all[1]["statement"]["rotates_at"] = json!(at(99))),
        BrokenRule::BadSignature(fingerprint(1))
    );
    assert_eq!(broken_rule(|all| all.swap(1, 2)), BrokenRule::Reordered(2));
    assert_eq!(
        broken_rule(|all| drop(all.remove(1))),
        BrokenRule::Dropped(2)
    );
}

#[test]
fn a_list_of_keys_that_differs_from_the_history_is_refused() {
    let disagrees = |member: &str| KeyDocumentError::Disagrees(member.into());
    assert_eq!(
        edited("keys", |keys| keys.push(bare(9))).unwrap_err(),
        disagrees("keys")
    );
    assert_eq!(
        edited("keys", |keys| keys.insert(0, bare(9))).unwrap_err(),
        disagrees("keys")
    );
    assert_eq!(
        edited("untrusted_keys", Vec::clear).unwrap_err(),
        disagrees("untrusted_keys")
    );
    assert_eq!(
        edited("history", |all| drop(all.pop())).unwrap_err(),
        disagrees("keys")
    );
}

#[test]
fn only_urls_and_notes_can_be_changed() {
    for (pointer, changed) in each_leaf_changed(&document()) {
        let free = pointer.ends_with("/url") || pointer.ends_with("/notes");
        assert_eq!(
            PublishedKeys::read(&changed.to_string()).is_ok(),
            free,
            "{pointer}"
        );
    }
}

#[test]
fn a_document_stripped_of_its_history_is_not_a_bare_entry() {
    let mut document = document();
    document.as_object_mut().unwrap().remove("history");
    assert_refused(PublishedKeys::read(&document.to_string()), "no `history`");
}

#[test]
fn bare_entries_must_be_distinct_consistent_and_trusted() {
    let read = |entries: Value| PublishedKeys::read(&entries.to_string());
    assert_eq!(
        read(document()["keys"].clone())
            .unwrap()
            .keys()
            .iter()
            .count(),
        2
    );
    assert_refused(read(document()["untrusted_keys"].clone()), "is revoked");
    assert_refused(read(json!([])), "empty");
    assert_refused(
        read(json!([bare(1), with(bare(2), "key_id", json!(id(1)))])),
        "listed twice",
    );
    assert_refused(
        read(json!([bare(1), with(bare(1), "key_id", json!(id(2)))])),
        "listed twice",
    );
    assert_refused(
        read(with(
            bare(1),
            "fingerprint_sha256_hex",
            json!(fingerprint(2)),
        )),
        "does not match",
    );
    assert_refused(
        read(with(bare(1), "algorithm", json!("rsa"))),
        "does not match",
    );
}
