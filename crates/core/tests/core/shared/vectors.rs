//! The vectors of canonical JSON, JSONTestSuite, and RFCs 6962, 8032, 8037 and 8410.

use std::fs;

use data_encoding::{BASE64URL_NOPAD, HEXLOWER};
use pith_signer_core::{
    json::{Canonical, Problem},
    log::{Tree, leaf_hash, root_of},
};
use pith_signer_secrets::{
    key_import::{private_key, public_key},
    private_key::{self, PrivateKey},
};
use serde_json::Value;

use super::{json, json_lines, path, text};

fn hex(value: &Value) -> Vec<u8> {
    HEXLOWER.decode(text(value).as_bytes()).unwrap()
}

#[test]
#[ignore = "needs the shared folder"]
fn canonical_json_matches_its_vectors() {
    for case in json_lines("vectors/canonical.jsonl") {
        let ours = Canonical::parse(text(&case["input"])).ok();
        assert_eq!(
            ours.as_ref().map(Canonical::as_str),
            case["canonical"].as_str(),
            "{}",
            case["name"]
        );
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn all_valid_json_is_accepted_but_for_duplicate_members() {
    let index = json("vectors/json-accept.json");
    let mut count = 0;
    for file in fs::read_dir(path("vectors/json-accept"))
        .unwrap()
        .map(Result::unwrap)
    {
        let name = file.file_name().into_string().unwrap();
        if name.ends_with(".json") {
            count += 1;
            let duplicate = index["duplicate_keys"]
                .as_array()
                .unwrap()
                .contains(&name.as_str().into());
            match Canonical::parse(&fs::read_to_string(file.path()).unwrap()) {
                Ok(ours) => assert!(
                    !duplicate && Canonical::parse(ours.as_str()) == Ok(ours),
                    "{name}"
                ),
                Err(error) => assert!(
                    duplicate && matches!(error.problem, Problem::Duplicate(_)),
                    "{name}"
                ),
            }
        }
    }
    assert_eq!(index["count"], count);
}

#[test]
#[ignore = "needs the shared folder"]
fn roots_match_rfc_6962() {
    let vectors = json("vectors/rfc6962-merkle.json");
    let leaves: Vec<_> = vectors["leaves"]
        .as_array()
        .unwrap()
        .iter()
        .map(|leaf| leaf_hash(&hex(leaf)))
        .collect();
    assert_eq!(
        serde_json::to_value(&leaves).unwrap(),
        vectors["leaf_hashes"]
    );
    for case in vectors["roots"].as_array().unwrap() {
        let leaves = &leaves[..case["size"].as_u64().unwrap() as usize];
        let mut tree = Tree::default();
        leaves.iter().for_each(|leaf| tree.push(*leaf, drop));
        assert_eq!(
            [tree.head().root, root_of(leaves)],
            [text(&case["root"]).parse().unwrap(); 2]
        );
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn signatures_match_rfc_8032() {
    for case in json("vectors/rfc8032-ed25519.json")["vectors"]
        .as_array()
        .unwrap()
    {
        let key = PrivateKey::from_seed(&private_key(&hex(&case["seed"])).unwrap());
        let signature = key.sign(&hex(&case["message"]));
        assert_eq!(key.public().bytes()[..], hex(&case["public_key"]));
        assert_eq!(signature.0[..], hex(&case["signature"]));
        assert!(key.public().verifies(&hex(&case["message"]), &signature));
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn the_jwk_of_rfc_8037_makes_its_signature() {
    let vectors = json("vectors/rfc8037-jwk.json");
    let key =
        PrivateKey::from_seed(&private_key(vectors["private_jwk"].to_string().as_bytes()).unwrap());
    assert_eq!(
        public_key(vectors["public_jwk"].to_string().as_bytes()),
        Ok(key.public())
    );
    let (message, signature) = text(&vectors["jws_compact"]).rsplit_once('.').unwrap();
    assert_eq!(
        BASE64URL_NOPAD.encode(&key.sign(message.as_bytes()).0),
        signature
    );
}

#[test]
#[ignore = "needs the shared folder"]
fn the_pem_files_of_rfc_8410_are_read_and_written() {
    let vectors = json("vectors/rfc8410-pem.json");
    for form in ["private_key_pem", "private_key_v2_pem"] {
        let seed = private_key(text(&vectors[form]).as_bytes()).unwrap();
        assert_eq!(seed[..], hex(&vectors["seed_hex"]));
        assert_eq!(*private_key::pem(&seed), text(&vectors["private_key_pem"]));
    }
    let public = public_key(text(&vectors["public_key_pem"]).as_bytes()).unwrap();
    assert_eq!(public.bytes()[..], hex(&vectors["public_key_hex"]));
    assert_eq!(public.pem().unwrap(), text(&vectors["public_key_pem"]));
}
