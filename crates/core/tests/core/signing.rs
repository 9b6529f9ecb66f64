//! Checks whole documents with the core's rules, and changes them.

use std::error::Error;

use pith_signer_core::{
    attribution::{Attribution, AttributionError, attribute},
    document::{Claim, Inspection, inspect},
    json::Canonical,
    published_keys::PublishedKeys,
};
use serde_json::{Value, json};

/// For keys of which none is revoked.
pub fn verdict(trust: &PublishedKeys, claim: &Claim) -> Result<(), AttributionError> {
    let attribution = attribute(trust.keys(), claim)?;
    assert!(matches!(attribution, Attribution::Unrevoked(_)));
    Ok(())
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

pub fn verify(trust: &PublishedKeys, document: &Value) -> Result<Inspection, Box<dyn Error>> {
    let canonical = Canonical::parse(&document.to_string())?;
    let inspection = inspect(canonical.root(), &|name| trust.keys().named(name).is_some())?;
    inspection.own_claim().ok_or("it is another signer's")?;
    inspection
        .claims
        .iter()
        .try_for_each(|claim| verdict(trust, claim))?;
    Ok(inspection)
}

/// The JSON pointer of each leaf, with the document as it is when that leaf alone is changed.
pub fn each_leaf_changed(document: &Value) -> Vec<(String, Value)> {
    let mut pending = vec![String::new()];
    let mut changed = Vec::new();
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
