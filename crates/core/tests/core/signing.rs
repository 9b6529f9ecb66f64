//! Signs and verifies whole documents, as the daemon and the verifier put the core together.

use std::error::Error;

use pith_signer_core::{
    document::{
        Block, Inspection, Purpose, ReceiptOptions, Signer, Unsigned, UnsignedError, inspect,
    },
    json::Canonical,
    key_entry::Publication,
    trust::Trust,
};
use serde_json::{Value, json};

use crate::registry::{Registry, fingerprint, key, verdict};

pub fn record() -> Value {
    json!({"source": {"id": "2701.00001"}, "metadata": {"submitted_at": "2026-12-31T09:00:00Z"}})
}

pub fn digest(value: &Value) -> String {
    Canonical::parse(&value.to_string())
        .unwrap()
        .root()
        .digest()
        .to_string()
}

pub fn with(mut value: Value, name: &str, member: Value) -> Value {
    value[name] = member;
    value
}

pub fn verify(trust: &Trust, document: &Value) -> Result<Inspection, Box<dyn Error>> {
    let canonical = Canonical::parse(&document.to_string())?;
    let inspection = inspect(canonical.root(), &|name| trust.keys().named(name).is_some())?;
    inspection.own_claim().ok_or("it is another signer's")?;
    inspection
        .claims
        .iter()
        .try_for_each(|claim| verdict(trust, claim, None).map(drop))?;
    Ok(inspection)
}

/// The JSON pointer of each leaf, with the document as it is when that leaf alone is changed.
pub fn each_leaf_changed(document: &Value) -> Vec<(String, Value)> {
    let (mut pending, mut changed) = (vec![String::new()], Vec::new());
    while let Some(pointer) = pending.pop() {
        let other = match document.pointer(&pointer).unwrap() {
            Value::Object(members) if !members.is_empty() => {
                pending.extend(members.keys().map(|name| format!("{pointer}/{name}")));
                continue;
            }
            Value::Array(items) if !items.is_empty() => {
                pending.extend((0..items.len()).map(|position| format!("{pointer}/{position}")));
                continue;
            }
            // Still hex or base64, so that the change gets past the parsers.
            Value::String(text) => {
                let first = if text.starts_with('a') { 'b' } else { 'a' };
                [first]
                    .into_iter()
                    .chain(text.chars().skip(1))
                    .collect::<String>()
                    .into()
            }
            leaf => json!(leaf.as_u64().map_or(1, |number| number + 1)),
        };
        let mut copy = document.clone();
        *copy.pointer_mut(&pointer).unwrap() = other;
        changed.push((pointer, copy));
    }
    changed
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, impl ToString>, reason: &str) {
    let error = result
        .err()
        .unwrap_or_else(|| panic!("accepted, but expected: {reason}"))
        .to_string();
    assert!(
        error.contains(reason),
        "expected `{reason}`, found `{error}`"
    );
}

impl Registry {
    pub fn prepare(&self, purpose: Purpose, text: &str) -> Result<Unsigned<'_>, UnsignedError> {
        static PUBLICATION: Publication = Publication {
            site: String::new(),
            notes: String::new(),
        };
        let (origin, keys, active) = (
            self.history.origin().as_str(),
            self.history.keys(),
            self.history.active(),
        );
        Signer {
            origin,
            keys,
            active,
            publication: &PUBLICATION,
        }
        .prepare(purpose, text)
    }

    pub fn sign(&self, purpose: Purpose, document: &Value) -> Result<Value, UnsignedError> {
        let Unsigned {
            digest,
            incomplete,
            key: signer,
            first_computed_at,
            ..
        } = self.prepare(purpose, &document.to_string())?;
        let n = (1..)
            .find(|&n| fingerprint(n) == signer.fingerprint())
            .unwrap();
        let block = Block {
            purpose,
            digest,
            signature: key(n).sign(&digest.0),
            key_id: &signer.id,
            fingerprint: signer.fingerprint(),
            signed_at: &signer.took_over_at.unwrap().to_string(),
            receipt: &ReceiptOptions {
                first_computed_at,
                ..ReceiptOptions::default()
            },
        };
        Ok(serde_json::from_str(&incomplete.fill(&block.to_json())).unwrap())
    }

    pub fn signed_record(&self) -> Value {
        self.sign(Purpose::Receipt, &record()).unwrap()
    }

    pub fn signed_event(&self, event_type: &str, payload: Value) -> Value {
        self.sign(
            Purpose::Event,
            &json!({"event_type": event_type, "payload": payload}),
        )
        .unwrap()
    }
}
