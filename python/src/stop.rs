//! A verdict that is reached before the work is done, and has nothing more to it than a cause.

use std::fmt::Display;

use pith_signer_audit::Error;
use pyo3::{PyErr, create_exception, exceptions::PyException};

pub const NOT_VALID: &str = "not valid";
pub const UNDECIDED: &str = "undecided";
pub const UNREADABLE: &str = "unreadable";
pub const UNREACHABLE: &str = "unreachable";

create_exception!(_native, Stopped, PyException);

pub fn stop(verdict: &'static str, cause: impl Display) -> PyErr {
    Stopped::new_err((verdict, cause.to_string()))
}

/// `misbehaviour` is the word for a registry that is at fault.
pub fn stop_at(error: Error, misbehaviour: &'static str) -> PyErr {
    let verdict = match &error {
        Error::Misbehaviour(_) => misbehaviour,
        Error::Undecided(_) => UNDECIDED,
        Error::Outage(_) => UNREACHABLE,
        Error::Local(local) if local.is_bad_input() => UNREADABLE,
        Error::Local(_) => "failed",
    };
    stop(verdict, error)
}
