//! Pith numbers: `pith:YYYY:` and the first 26 base32 characters of a record's digest.

use super::{
    inconsistency::{Contradiction, Inconsistency},
    members::expect_if_given,
};
use crate::{digest::Digest, json::Object};

/// `None` if the record has no `metadata.submitted_at` to take the year from.
pub fn pith_number(record: &Object, digest: Digest) -> Option<String> {
    let submitted = record.object("metadata")?.text("submitted_at")?;
    let year = submitted
        .get(..4)
        .filter(|year| year.bytes().all(|byte| byte.is_ascii_digit()))?;
    Some(format!("pith:{year}:{}", digest.base32_prefix()))
}

/// Checks the member `name` of `holder`, if it has one, and returns the number.
pub(super) fn check(
    holder: &Object,
    name: &'static str,
    record: &Object,
    digest: Digest,
) -> Result<Option<String>, Inconsistency> {
    if holder.given(name).is_none() {
        return Ok(None);
    }
    let number = pith_number(record, digest).ok_or(Contradiction::NoYear { member: name })?;
    expect_if_given(holder, name, &number)?;
    Ok(Some(number))
}

/// Checks the short number and the `pith_short_*` aliases.
pub(super) fn check_short_forms(holder: &Object, digest: Digest) -> Result<(), Inconsistency> {
    let full = || digest.base32_prefix();
    if let Some(short) = holder.given("short_pith_number") {
        let given = short
            .text()
            .map_or(0, |text| text.len().saturating_sub("pith:".len()));
        let length = if [12, 16].contains(&given) { given } else { 8 };
        expect_if_given(
            holder,
            "short_pith_number",
            &format!("pith:{}", &full()[..length]),
        )?;
    }
    for alias in holder
        .objects("aliases")
        .chain(holder.objects("source_aliases"))
    {
        let length = alias
            .text("alias_kind")
            .and_then(|kind| kind.strip_prefix("pith_short_")?.parse().ok());
        if let Some(length @ ..=26_usize) = length {
            expect_if_given(&alias, "alias_value", &full()[..length])?;
        }
    }
    Ok(())
}
