//! What a record, or a document that holds one, must agree on.

use super::{
    copies,
    inconsistency::{Contradiction, Inconsistency},
    inspect::Inspector,
    kind::Purpose,
    members::{expect_if_given, required},
    pith_number,
};
use crate::{digest::Digest, json::Object};

impl Inspector<'_> {
    /// All but the receipt. Returns the Pith number, if the document states one.
    pub(super) fn record(
        &mut self,
        holder: &Object,
        digest: Digest,
        path: &str,
    ) -> Result<Option<String>, Inconsistency> {
        let number = check_holder(holder, digest)?;
        self.search(holder, &["canonical_record", "receipt"], path)?;
        Ok(number)
    }
}

/// Checks the members that are derived from `canonical_record`, whose digest is `digest`.
pub(super) fn check_holder(
    holder: &Object,
    digest: Digest,
) -> Result<Option<String>, Inconsistency> {
    let record = required(holder, "canonical_record")?;
    let purpose =
        Purpose::of(&record).map_err(|inconsistency| inconsistency.inside("canonical_record"))?;
    if purpose != Purpose::Receipt {
        let subject = purpose.subject();
        return Err(Contradiction::NeverARecord { subject }.into());
    }
    expect_if_given(holder, "canonical_sha256", &digest.to_string())?;
    copies::check(holder, &record)?;
    pith_number::check_short_forms(holder, digest)?;
    pith_number::check(holder, "pith_number", &record, digest)
}
