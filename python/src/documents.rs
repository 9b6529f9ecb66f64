//! What can be told of a document with no key.

use pith_signer_core::{
    document::{Kind, digest_of, pith_number},
    json::Canonical,
    text,
};
use pyo3::{PyErr, PyResult, exceptions::PyValueError, pyfunction};

#[pyfunction]
pub fn canonical(document: &[u8]) -> PyResult<Vec<u8>> {
    Ok(parse(document)?.into_string().into())
}

/// The digest that a signature on it is over, and a record's Pith number.
#[pyfunction]
pub fn identify(document: &[u8]) -> PyResult<(String, Option<String>)> {
    let canonical = parse(document)?;
    let Some(object) = canonical.root().object() else {
        return Ok((canonical.root().digest().to_string(), None));
    };
    let is_record = Kind::of(&object).map_err(value_error)? == Kind::Record;
    let digest = digest_of(&object).map_err(value_error)?;
    let record = object.object("canonical_record").unwrap_or(object);
    Ok((
        digest.to_string(),
        pith_number(&record, digest).filter(|_| is_record),
    ))
}

fn parse(document: &[u8]) -> PyResult<Canonical> {
    let text = text::decode(document).map_err(value_error)?;
    Canonical::parse(&text).map_err(value_error)
}

fn value_error(cause: impl ToString) -> PyErr {
    PyValueError::new_err(cause.to_string())
}
