//! Tells what a document is to be signed as, for an API whose caller does not say.

use pith_signer_core::document::Purpose;
use serde::{Deserialize, Deserializer, de::IgnoredAny};

use super::request::permission_for;
use crate::access::Caller;

const PURPOSES: [Purpose; 3] = [Purpose::Receipt, Purpose::Event, Purpose::Bundle];

#[derive(Deserialize)]
struct Shape {
    #[serde(default, deserialize_with = "is_there")]
    event_type: bool,
    #[serde(default, deserialize_with = "is_there")]
    bundle_type: bool,
}

/// This only glances, and takes no memory. Preparing holds the document to the purpose, so one with
/// no shape is given any that its caller has, and is then refused for its real fault.
pub fn purpose_by_shape(text: &str, caller: &Caller) -> Purpose {
    let shape = serde_json::from_str::<Shape>(text).ok();
    match shape.filter(|_| text.trim_start().starts_with('{')) {
        Some(shape) if shape.event_type => Purpose::Event,
        Some(shape) if shape.bundle_type => Purpose::Bundle,
        Some(_) => Purpose::Receipt,
        None => {
            let is_permitted = |purpose: &Purpose| caller.require(permission_for(*purpose)).is_ok();
            PURPOSES
                .into_iter()
                .find(is_permitted)
                .unwrap_or(Purpose::Receipt)
        }
    }
}

/// Even if it is null.
fn is_there<'de, D: Deserializer<'de>>(member: D) -> Result<bool, D::Error> {
    IgnoredAny::deserialize(member).map(|_| true)
}
