//! What an event must agree on.

use super::{
    inconsistency::{Contradiction, Inconsistency},
    inspect::Inspector,
    kind::{Kind, Purpose},
    members::{expect, expect_if_given, parsed, required},
    pith_number,
};
use crate::{digest::Digest, json::Object, text::excerpt};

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
        let created = self.created_record(&payload, &format!("{path}payload."));
        let (record, digest) = created.map_err(|inconsistency| inconsistency.inside("payload"))?;
        self.search(event, &["signature", "payload"], path)?;
        pith_number::check(event, "subject_pith_number", &record, digest)
    }

    /// The `canonical_record` in the payload of a `record_created` event, and its digest.
    fn created_record<'a>(
        &mut self,
        payload: &Object<'a>,
        path: &str,
    ) -> Result<(Object<'a>, Digest), Inconsistency> {
        let record = required(payload, "canonical_record")?;
        let digest = record.json().digest();
        self.signed(payload, Kind::Record, digest, path)?;
        // With a type of its own, the payload would be a record here and not when taken out.
        if Kind::of(payload)? != Kind::Record {
            return Err(Contradiction::NotARecord.into());
        }
        Ok((record, digest))
    }

    fn names_our_key(&self, object: &Object) -> bool {
        KEY_MEMBERS
            .iter()
            .any(|name| object.text(name).is_some_and(|key| (self.is_ours)(&key)))
    }
}
