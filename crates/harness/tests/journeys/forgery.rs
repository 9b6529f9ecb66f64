//! What can be made without the daemon, by someone who holds its keys.

use base64::prelude::{BASE64_STANDARD, Engine};
use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use pith_signer_core::{
    digest::Digest,
    document::{Block, Purpose, ReceiptOptions},
    history::History,
    key_document,
    log::{Checkpoint, Entry, EntryKind, Head, Proof, root_of},
    public_key::PublicKey,
};
use pith_signer_harness::documents;
use pith_signer_secrets::private_key::PrivateKey;
use serde_json::{Value, json};

use crate::registry::{KEY_ID, Registry, held_key, text};

/// Before any test's registry was made.
pub const BACKDATED: &str = "2020-01-01T00:00:00.000000Z";

/// A record with a receipt by the held key, which no log has.
pub fn backdated_record(number: u64) -> Value {
    signed_outside(&documents::record(number), &held_key(), KEY_ID, BACKDATED)
}

/// A record with a receipt that the daemon never saw.
pub fn signed_outside(record: &Value, key: &PrivateKey, key_id: &str, signed_at: &str) -> Value {
    let digest = documents::digest(record);
    let block = Block {
        purpose: Purpose::Receipt,
        digest,
        signature: key.sign(&digest.0),
        key_id: &key_id.parse().unwrap(),
        fingerprint: key.public().fingerprint(),
        signed_at,
        receipt: &ReceiptOptions {
            builder_version: "old".into(),
            first_computed_at: None,
            last_reissued_at: None,
        },
    };
    let receipt: Value = serde_json::from_str(&block.to_json()).unwrap();
    json!({ "canonical_record": record, "canonical_sha256": digest, "receipt": receipt })
}

pub fn integrity_event(payload: &Value) -> Value {
    let digest = documents::digest(payload);
    json!({
        "event_id": 1,
        "event_type": "pith.integrity.v1",
        "payload_sha256": digest,
        "signature_b64": BASE64_STANDARD.encode(held_key().sign(&digest.0).0),
        "signing_key_id": KEY_ID,
        "created_at": BACKDATED,
        "payload": payload,
    })
}

/// Whoever has copied the data folder, with its seal key.
pub struct Thief {
    history: History,
    log_key: PrivateKey,
}

impl Thief {
    pub fn of(registry: &Registry) -> Self {
        let history = key_document::read(&registry.key_document().to_string()).unwrap();
        Self {
            log_key: Self::unseal(registry, history.log_key()),
            history,
        }
    }

    pub fn unseal(registry: &Registry, public: PublicKey) -> PrivateKey {
        let query = "SELECT wrapped FROM private_keys WHERE public_key = ?1";
        let store = rusqlite::Connection::open(registry.path("signer-data/store.sqlite")).unwrap();
        let sealed: Vec<u8> = store
            .query_row(query, [&public.bytes()[..]], |row| row.get(0))
            .unwrap();
        let (header, rest) = sealed.split_at(17);
        let (nonce, msg) = rest.split_first_chunk::<24>().unwrap();
        let seal: Digest = registry
            .read("signer-data/seal.key")
            .trim()
            .parse()
            .unwrap();
        let aad = &[header, public.bytes()].concat();
        let seed =
            XChaCha20Poly1305::new(&seal.0.into()).decrypt(&(*nonce).into(), Payload { msg, aad });
        PrivateKey::from_seed(&seed.unwrap().try_into().unwrap())
    }

    /// A proof that the record is entry 1 of a made-up log of `size` entries, under a good signature.
    pub fn proof(&self, record: &Value, size: u64) -> String {
        let digest: Digest = text(&record["canonical_sha256"]).parse().unwrap();
        let entry = Entry {
            kind: EntryKind::Receipt,
            time: BACKDATED.parse().unwrap(),
            key: held_key().public().fingerprint(),
            digest,
            signature: held_key().sign(&digest.0),
        };
        let leaves = vec![entry.leaf_hash(); size as usize];
        let right = (1..)
            .map(|level| 1 << level)
            .take_while(|start| *start < leaves.len());
        let right = right.map(|start| root_of(&leaves[start..leaves.len().min(2 * start)]));
        let path = [leaves[0]].into_iter().chain(right).collect();
        let head = Head {
            size,
            root: root_of(&leaves),
        };
        let sign = |body: &[u8]| Ok::<_, ()>(self.log_key.sign(body));
        let checkpoint =
            Checkpoint::sign(self.history.origin(), head, self.log_key.public(), sign).unwrap();
        Proof {
            entry,
            index: 1,
            path,
            checkpoint,
        }
        .to_string()
    }
}
