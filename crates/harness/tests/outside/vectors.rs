//! The test vectors in the docs, against the core. Each is the code block after `<!-- vector: NAME -->`.

use std::convert::Infallible;

use data_encoding::HEXLOWER;
use pith_signer_core::{
    anchor::{Anchor, Stamp},
    digest::Digest,
    document::{Block, Purpose, ReceiptOptions, pith_number},
    freshness::Freshness,
    history::{History, SignedStatement},
    json::Canonical,
    key_document,
    key_entry::Publication,
    log::{
        Checkpoint, Entry, EntryKind, KeyType, NoteKey, Proof, Tile, TileKind, Tree, verifier_key,
    },
    log_rules::{Auditor, check_signature},
    time::Time,
    witness::{Quorum, WitnessPolicy, cosign},
};
use pith_signer_harness::Sandbox;
use pith_signer_secrets::private_key::PrivateKey;
use serde_json::{Value, json};

use crate::registry::python;

const FORMATS: &str = include_str!("../../../../docs/formats.md");
pub const LOG_FORMAT: &str = include_str!("../../../../docs/log-format.md");
const WITNESS_FORMAT: &str = include_str!("../../../../docs/witness-format.md");
const RETRACTION_FORMAT: &str = include_str!("../../../../docs/retraction-format.md");

pub fn key(seed: u8) -> PrivateKey {
    PrivateKey::from_seed(&[seed; 32])
}

fn vector(name: &str) -> &'static str {
    let marker = format!("<!-- vector: {name} -->\n```");
    let found = [FORMATS, LOG_FORMAT, WITNESS_FORMAT, RETRACTION_FORMAT]
        .into_iter()
        .find_map(|page| page.split_once(&marker));
    let block = found
        .unwrap_or_else(|| panic!("the docs have no vector {name}"))
        .1;
    let block = block
        .split_once('\n')
        .unwrap()
        .1
        .split_once("```")
        .unwrap()
        .0;
    assert!(!block.is_empty(), "{name}");
    block
}

fn json_vector(name: &str) -> Value {
    serde_json::from_str(vector(name)).unwrap()
}

/// The rows of a vector that has two columns.
fn pairs(name: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    vector(name)
        .lines()
        .map(|line| line.split_once("  ").unwrap())
        .map(|(left, right)| (left, right.trim()))
}

pub fn history() -> History {
    History::verify(
        ["create", "schedule"].map(|name| SignedStatement::parse(vector(name)).unwrap()),
    )
    .unwrap()
}

fn receipt_entry() -> Entry {
    let hex: String = pairs("entry").map(|(_, hex)| hex).collect();
    Entry::decode(&HEXLOWER.decode(hex.as_bytes()).unwrap()).unwrap()
}

#[test]
fn json_is_canonicalised_as_documented() {
    for (input, output) in pairs("canonical") {
        let canonical = Canonical::parse(input).map_or("refused".into(), Canonical::into_string);
        assert_eq!(canonical, output, "{input}");
    }
}

#[test]
fn a_record_is_signed_and_logged_as_documented() {
    let record = json_vector("record");
    let canonical = Canonical::of(&record["canonical_record"]);
    let digest = canonical.root().digest();
    let signed_at = record["receipt"]["signed_at"].as_str().unwrap();
    let signature = key(1).sign(&digest.0);
    let fingerprint = key(1).public().fingerprint();
    let block = Block {
        purpose: Purpose::Receipt,
        digest,
        signature,
        key_id: &history().active().id.clone(),
        fingerprint,
        signed_at,
        receipt: &ReceiptOptions {
            builder_version: "demo".into(),
            ..Default::default()
        },
    };
    assert_eq!(record["receipt"].to_string(), block.to_json());
    assert_eq!(record["canonical_sha256"], json!(digest));
    assert_eq!(
        record["pith_number"],
        json!(pith_number(&canonical.root().object().unwrap(), digest))
    );
    let time = signed_at.parse().unwrap();
    assert_eq!(
        receipt_entry(),
        Entry {
            kind: EntryKind::Receipt,
            time,
            key: fingerprint,
            digest,
            signature
        }
    );
}

#[test]
fn the_statements_verify_and_give_the_documented_keys() {
    let history = history();
    assert_eq!(
        history.statements()[0].statement.signed_bytes(),
        vector("signed-bytes").trim_end().as_bytes()
    );
    assert_eq!(vector("pin").trim_end(), history.pin().to_string());
    assert_eq!(history.next().unwrap().public, key(2).public());
    assert_eq!(history.recovery().unwrap().keys_b64, [key(4).public()]);
    let publication = Publication {
        site: "https://registry.example".into(),
        notes: String::new(),
    };
    let document: Value =
        serde_json::from_str(&key_document::write(&history, &publication)).unwrap();
    assert_eq!(
        document["keys"][0].to_string(),
        json_vector("listed-key").to_string()
    );
}

#[test]
fn the_log_passes_an_audit_and_gives_the_documented_proof() {
    let history = history();
    let log_key = key(3);
    assert_eq!(
        vector("verifier-key").trim_end(),
        verifier_key(history.origin(), log_key.public())
    );
    let proof: Proof = vector("proof").parse().unwrap();
    assert_eq!(
        (proof.entry, proof.to_string()),
        (receipt_entry(), vector("proof").into())
    );
    assert!(proof.leads_to_its_root());
    let sign = |text: &[u8]| Ok::<_, Infallible>(log_key.sign(text));
    let Ok(checkpoint) = Checkpoint::sign(
        history.origin(),
        proof.checkpoint.head(),
        log_key.public(),
        sign,
    );
    assert_eq!(proof.checkpoint, checkpoint);

    let statement = |at: usize| {
        history.statements()[at]
            .entry(history.active().fingerprint())
            .unwrap()
    };
    let entries = [statement(0), receipt_entry(), statement(1)];
    let leaves: Vec<Digest> = pairs("leaves")
        .map(|(_, hash)| hash.parse().unwrap())
        .collect();
    assert_eq!(leaves, entries.map(|entry| entry.leaf_hash()));
    let mut auditor = Auditor::new(&history, Tree::default(), Time::EPOCH);
    for (entry, index) in entries.iter().zip(0..) {
        check_signature(&history, index, entry).unwrap();
        auditor.push(entry, |_| {}).unwrap();
    }
    auditor.finish(checkpoint.head()).unwrap();
}

#[test]
fn the_checkpoint_is_cosigned_as_documented() {
    let witness = NoteKey::new("witness.example", KeyType::Witness, key(9).public()).unwrap();
    let time = "2027-02-01T00:00:00Z".parse().unwrap();
    let mut checkpoint = vector("proof").parse::<Proof>().unwrap().checkpoint;
    checkpoint.add_line(cosign(&checkpoint, &witness, time, |text| {
        key(9).sign(text)
    }));
    assert_eq!(checkpoint.to_string(), vector("cosigned"));

    let policy: WitnessPolicy = vector("policy").parse().unwrap();
    assert!(policy.admits(&history()));
    assert_eq!(policy.quorum_of(&checkpoint), Quorum::Met(Some(time)));
}

#[test]
fn the_receipt_is_anchored_as_documented() {
    let proof: Proof = vector("proof").parse().unwrap();
    let reply = b"\x08\x00\x05\x88\x96\x0d\x73\xd7\x19\x01\x01\x65";
    let stamp = Stamp::from_reply(proof.checkpoint.head(), reply).unwrap();
    let anchor = Anchor::new(proof.entry, proof.index, &proof.path, &stamp).unwrap();
    let documented: String = pairs("anchor")
        .map(|(_, hex)| hex.replace(' ', ""))
        .collect();
    assert_eq!(HEXLOWER.encode(&anchor.encode()), documented);
    assert_eq!(json!(anchor.claims()), json_vector("claims"));
}

/// The documented key document, in which the receipt is retracted.
fn with_retractions() -> String {
    let document = key_document::write(&history(), &Publication::default());
    let mut document: Value = serde_json::from_str(&document).unwrap();
    document["retractions"] = json_vector("retractions");
    document.to_string()
}

#[test]
fn the_receipt_is_retracted_and_the_keys_are_fresh_as_documented() {
    let retracted = key_document::read(&with_retractions()).unwrap();
    let entry = receipt_entry();
    assert!(
        retracted
            .retractions()
            .group_of((entry.key, entry.digest))
            .is_some()
    );
    assert_eq!(retracted.retraction_header(), vector("retraction-header"));
    let note: Freshness = vector("freshness").parse().unwrap();
    assert_eq!(
        note.time_for(&retracted),
        "2027-02-01T00:00:00Z".parse().ok()
    );
    assert_eq!(note.time_for(&history()), None);
    assert_eq!(
        history().retractions().hash().to_string(),
        vector("empty-list").trim_end()
    );
}

#[test]
fn a_large_log_ends_with_the_documented_tiles() {
    let size = 300_000;
    let kinds = [TileKind::Entries]
        .into_iter()
        .chain((0..3).map(|level| TileKind::Hashes { level }));
    let last: Vec<_> = kinds
        .map(|kind| kind.holding(kind.count(size) - 1, size))
        .collect();
    let documented = pairs("tiles").map(|(path, length)| {
        let tile: Tile = path.parse().unwrap();
        assert_eq!(format!("{} bytes", tile.length()), length);
        tile
    });
    assert_eq!(documented.collect::<Vec<_>>(), last);
}

#[test]
#[ignore = "needs python3 with cryptography"]
fn the_python_auditor_accepts_the_vectors() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "keys.json",
        key_document::write(&history(), &Publication::default()),
    );
    sandbox.write("record.json", vector("record"));
    let arguments = format!("keys.json {} record.json", vector("pin"));
    python(&sandbox, "examples/auditor.py", &arguments)
        .ok()
        .says("valid, by demo-v1-2027-01");
    sandbox.write("keys.json", with_retractions());
    python(&sandbox, "examples/auditor.py", &arguments)
        .exits(1)
        .says("retracted");
}
