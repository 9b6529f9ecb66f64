//! Reads what a caller has given, and names it if that fails.

use std::fmt::Display;

use pith_signer_core::text;
use pith_signer_verify::{Pin, Trust, Witnesses};
use pyo3::PyResult;

use crate::stop::{UNREADABLE, stop};

pub fn read<T>(what: &str, outcome: Result<T, impl Display>) -> PyResult<T> {
    outcome.map_err(|cause| stop(UNREADABLE, format_args!("{what}: {cause}")))
}

pub fn text(what: &str, bytes: &[u8]) -> PyResult<String> {
    read(what, text::decode(bytes))
}

pub fn pin(pin: Option<&str>) -> PyResult<Option<Pin>> {
    read("the pin", pin.map(str::parse).transpose())
}

/// `refusal` is the word for keys that break a rule.
pub fn trust(keys: &[u8], refusal: &'static str) -> PyResult<Trust> {
    Trust::parse(&text("the keys", keys)?).map_err(|error| {
        if error.is_unreadable() {
            stop(
                UNREADABLE,
                format_args!("the keys: {error}; give their text, or a pathlib.Path"),
            )
        } else {
            stop(refusal, format_args!("the keys: {error}"))
        }
    })
}

pub fn witnesses(policy: Option<&[u8]>) -> PyResult<Option<Witnesses>> {
    let parse = |bytes| read("the policy", text("the policy", bytes)?.parse());
    policy.map(parse).transpose()
}
