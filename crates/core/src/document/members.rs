//! Reads the members that a document must have.

use std::{fmt::Display, str::FromStr};

use super::inconsistency::{Contradiction, Inconsistency};
use crate::{json::Object, text::excerpt};

pub(super) fn required<'a>(
    object: &Object<'a>,
    member: &'static str,
) -> Result<Object<'a>, Inconsistency> {
    let shape = "an object";
    object
        .object(member)
        .ok_or_else(|| Contradiction::Shape { member, shape }.into())
}

pub(super) fn parsed<T: FromStr<Err: Display>>(
    object: &Object,
    member: &'static str,
) -> Result<T, Inconsistency> {
    let shape = "a string";
    let text = object
        .text(member)
        .ok_or(Contradiction::Shape { member, shape })?;
    text.parse().map_err(|error: T::Err| {
        let cause = error.to_string();
        Contradiction::Unreadable { member, cause }.into()
    })
}

pub(super) fn expect(
    object: &Object,
    member: &'static str,
    wanted: &str,
) -> Result<(), Inconsistency> {
    if object.text(member).as_deref() == Some(wanted) {
        return Ok(());
    }
    let wanted = excerpt(wanted);
    let contradiction = match object.get(member) {
        Some(value) => Contradiction::Differs {
            member,
            found: excerpt(value.as_str()),
            wanted,
        },
        None => Contradiction::Missing { member, wanted },
    };
    Err(contradiction.into())
}

pub(super) fn expect_if_given(
    object: &Object,
    member: &'static str,
    wanted: &str,
) -> Result<(), Inconsistency> {
    match object.given(member) {
        Some(_) => expect(object, member, wanted),
        None => Ok(()),
    }
}
