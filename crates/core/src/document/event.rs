//! What an event must agree on.

use super::{
    Kind, Purpose,
    inspect::{Inconsistency, Inspector, expect, expect_if_given, parsed, required},
    pith_number,
};
use crate::{digest::Digest, json::Object, text::excerpt};

pub(super) const OUTSIDE_DIGEST: [&str; 3] = ["signature", "content_sha256", "event_id"];
pub(super) const REGISTRY: &str = "pith_registry";
pub(super) const KEY_MEMBERS: [&str; 2] = ["key_id", "public_key_fingerprint"];

impl Inspector<'_> {
    pub(super) fn signed_event(
        &mut self,
        event: &Object,
        digest: Digest,
        path: &str,
    ) -> Result<Option<String>, Inconsistency> {
        let signer = required(event, "signer")?;
        let foreign = signer
            .text("signer_type")
            .is_some_and(|kind| kind != REGISTRY)
            && !self.names_our_key(&signer)
            && !event
                .object("signature")
                .is_some_and(|block| self.names_our_key(&block));
        let check = if foreign { expect_if_given } else { expect };
        check(event, "content_sha256", &digest.to_string())?;
        check(event, "event_id", &format!("sha256:{digest}"))?;
        if foreign {
            let who = excerpt(&signer.text("signer_id").unwrap_or("another signer".into()));
            self.unchecked.push(format!("{path}signature, by {who}"));
        } else {
            self.block(event, "signature", Purpose::Event, digest, path)?;
            let block = required(event, "signature")?;
            for name in KEY_MEMBERS {
                expect(&signer, name, &parsed::<String>(&block, name)?)
                    .map_err(|inconsistency| inconsistency.inside("signer"))?;
            }
        }
        self.event(event, path)
    }

    /// All but the signature and the ids. Returns the Pith number of a record that it creates.
    pub(super) fn event(
        &mut self,
        event: &Object,
        path: &str,
    ) -> Result<Option<String>, Inconsistency> {
        if parsed::<String>(event, "event_type")? != "record_created" {
            return self.search(event, &["signature"], path).map(|()| None);
        }
        let payload = required(event, "payload")?;
        let mut check = || {
            let record = required(&payload, "canonical_record")?;
            let digest = record.json().digest();
            self.signed(&payload, Kind::Record, digest, &format!("{path}payload."))?;
            // With a type of its own, the payload would be a record here and not when taken out.
            (Kind::of(&payload)? == Kind::Record)
                .then_some((record, digest))
                .ok_or_else(|| Inconsistency::new("it is not a record"))
        };
        let (record, digest) = check().map_err(|inconsistency| inconsistency.inside("payload"))?;
        self.search(event, &["signature", "payload"], path)?;
        pith_number::check(event, "subject_pith_number", &record, digest)
    }

    fn names_our_key(&self, object: &Object) -> bool {
        KEY_MEMBERS
            .iter()
            .any(|name| object.text(name).is_some_and(|key| (self.is_ours)(&key)))
    }
}
