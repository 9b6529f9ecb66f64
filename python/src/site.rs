//! A registry's site or a mirror. It must not cross a fork: its connections have a thread behind them.

use std::{mem, path::PathBuf, process};

use pith_signer_audit as audit;
use pith_signer_files::{self as files, Readers};
use pyo3::{PyResult, Python, exceptions::PyOSError, pyclass, pyfunction, pymethods};

use crate::{
    inputs,
    stop::{NOT_VALID, UNDECIDED, stop, stop_at},
};

#[pyclass(frozen)]
pub struct Site {
    pub site: audit::Site,
    process: u32,
}

#[pymethods]
impl Site {
    #[new]
    fn new(location: PathBuf, ca_file: Option<PathBuf>) -> PyResult<Self> {
        let site = audit::Site::with_ca_file(location, ca_file.as_deref());
        Ok(Self {
            site: site.map_err(|error| stop_at(error, UNDECIDED))?,
            process: process::id(),
        })
    }

    /// The site's key document, if it has the pin and may take the place of each saved one.
    fn key_document(&self, python: Python, saved: Vec<Vec<u8>>, pin: &str) -> PyResult<String> {
        let pin = inputs::pin(Some(pin))?.expect("one is given");
        let saved = saved.iter().map(|keys| inputs::trust(keys, NOT_VALID));
        let saved = saved.collect::<PyResult<Vec<_>>>()?;
        let fetch = || {
            self.site.require_authentic()?;
            let Some((first, others)) = saved.split_first() else {
                return self.site.key_document();
            };
            let document = self.site.key_document_after(first)?;
            others
                .iter()
                .try_for_each(|other| document.check_follows(other))?;
            Ok(document)
        };
        let document = python
            .detach(fetch)
            .map_err(|error| stop_at(error, NOT_VALID))?;
        pin.check(document.history())
            .map_err(|error| stop(UNDECIDED, error))?;
        Ok(document.text().into())
    }
}

impl Drop for Site {
    /// In a forked child, dropping the last handle would wait for a thread that is not there.
    fn drop(&mut self) {
        if self.process != process::id() {
            mem::forget(self.site.clone());
        }
    }
}

/// Whether a key document may take the place of a saved one.
#[pyfunction]
pub fn follows(offered: String, saved: &[u8]) -> PyResult<bool> {
    let saved = inputs::trust(saved, NOT_VALID)?;
    let offered = audit::KeyDocument::parse(offered, String::new());
    Ok(offered.is_ok_and(|offered| offered.check_follows(&saved).is_ok()))
}

/// Atomically, and durably.
#[pyfunction]
pub fn save(path: PathBuf, text: &str) -> PyResult<()> {
    let saved = files::replace(&path, text.as_bytes(), Readers::Everyone);
    saved.map_err(|error| PyOSError::new_err(error.to_string()))
}
