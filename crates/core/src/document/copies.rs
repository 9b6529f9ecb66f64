//! Holds the copies that stand beside a `canonical_record` against it. Readers look at the copies,
//! and in a record no signature covers them. A copy may leave things out, or add others.

use std::collections::{HashMap, HashSet};

use super::inconsistency::{Contradiction, Inconsistency};
use crate::{
    json::{Json, Object},
    text::excerpt,
    time::Rfc3339,
};

/// Each member that copies a part of `source`, with that part's name.
const SOURCE_PARTS: [(&str, &str); 3] = [
    ("source_kind", "kind"),
    ("source_id", "id"),
    ("source_version", "version"),
];

/// Says whether a copy has the value of its original.
type Agrees = fn(Json, Json) -> bool;

/// Each member of `paper`, with its name in `metadata`.
const PAPER: [(&str, &str, Agrees); 4] = [
    ("license", "license", is_equal),
    ("primary_cat", "primary_cat", is_equal),
    ("submitted_at", "submitted_at", is_same_instant),
    ("cross_cats", "cross_cats_sorted", has_same_items),
];

pub(super) fn check(holder: &Object, record: &Object) -> Result<(), Inconsistency> {
    check_source(holder, record)?;
    check_paper(holder, record)?;
    let Some(snapshot) = holder.object("graph_snapshot") else {
        return Ok(());
    };
    let checked = check_source(&snapshot, record).and_then(|()| check_paper(&snapshot, record));
    checked.map_err(|inconsistency| inconsistency.inside("graph_snapshot"))
}

fn check_source(holder: &Object, record: &Object) -> Result<(), Inconsistency> {
    match (holder.object("source"), record.object("source")) {
        (Some(copy), Some(signed)) => {
            // In a map, since a hostile document may have a million members here.
            let signed: HashMap<_, _> = signed.members().iter().copied().collect();
            for &(name, value) in copy.members() {
                let compared = compare(name, Some(value), signed.get(name).copied(), is_equal);
                compared.map_err(|inconsistency| inconsistency.inside("source"))?;
            }
        }
        _ => compare(
            "source",
            holder.get("source"),
            record.get("source"),
            is_equal,
        )?,
    }
    let Some(signed) = record.object("source") else {
        return Ok(());
    };
    for (name, part) in SOURCE_PARTS {
        compare(name, holder.get(name), signed.get(part), is_equal)?;
    }
    Ok(())
}

fn check_paper(holder: &Object, record: &Object) -> Result<(), Inconsistency> {
    let Some((paper, metadata)) = holder.object("paper").zip(record.object("metadata")) else {
        return Ok(());
    };
    for (name, signed_name, agrees) in PAPER {
        let compared = compare(name, paper.get(name), metadata.get(signed_name), agrees);
        compared.map_err(|inconsistency| inconsistency.inside("paper"))?;
    }
    Ok(())
}

fn compare(
    member: &str,
    copy: Option<Json>,
    signed: Option<Json>,
    agrees: Agrees,
) -> Result<(), Inconsistency> {
    let Some((copy, signed)) = copy.zip(signed) else {
        return Ok(());
    };
    if copy.is_null() || signed.is_null() || copy == signed || agrees(copy, signed) {
        return Ok(());
    }
    let contradiction = Contradiction::FalseCopy {
        member: excerpt(member),
        found: excerpt(copy.as_str()),
        signed: excerpt(signed.as_str()),
    };
    Err(contradiction.into())
}

fn is_equal(copy: Json, signed: Json) -> bool {
    copy == signed
}

fn is_same_instant(copy: Json, signed: Json) -> bool {
    let instant = |value: Json| value.text()?.parse::<Rfc3339>().ok();
    instant(copy).is_some_and(|copied| Some(copied) == instant(signed))
}

fn has_same_items(copy: Json, signed: Json) -> bool {
    let Some((copied, signed)) = copy.items().zip(signed.items()) else {
        return false;
    };
    let copied: HashSet<_> = copied.map(Json::as_str).collect();
    copied == signed.map(Json::as_str).collect()
}
