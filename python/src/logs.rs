//! Audits a whole log, and compares two views of one.

use std::path::{Path, PathBuf};

use pith_signer_audit::{Audit, LogView, Site, internal::is_url, known_forks};
use pyo3::{PyResult, Python, pyfunction};
use serde_json::json;

use crate::{
    inputs,
    stop::{NOT_VALID, UNDECIDED, stop, stop_at},
};

const NOT_SOUND: &str = "not sound";

#[pyfunction]
pub fn audit(
    python: Python,
    site: &crate::site::Site,
    keys: Option<&[u8]>,
    pin: Option<&str>,
    policy: Option<&[u8]>,
    mirror: Option<PathBuf>,
) -> PyResult<String> {
    let trust = keys
        .map(|keys| inputs::trust(keys, NOT_SOUND))
        .transpose()?;
    let witnesses = inputs::witnesses(policy)?;
    let pin = inputs::pin(pin)?;
    python.detach(|| {
        let mut audit = Audit::new(&site.site);
        if let Some(trust) = &trust {
            audit = audit.trust(trust);
        }
        if let Some(pin) = pin {
            audit = audit.pin(pin);
        }
        if let Some(witnesses) = &witnesses {
            audit = audit.witnesses(witnesses);
        }
        if let Some(folder) = &mirror {
            audit = audit.mirror(folder);
        }
        let report = audit.run().map_err(|error| stop_at(error, NOT_SOUND))?;
        let forks = mirror.iter().flat_map(|folder| known_forks(folder));
        let forks = forks
            .map(|folder| format!("{} holds the evidence of an earlier fork", folder.display()));
        let unread = report.unread_lists().iter().map(ToString::to_string);
        let found = json!({
            "verdict": "sound",
            "warnings": Vec::from_iter(forks.chain(unread)),
            "log_size": report.log_size(),
            "witnessed_at": report.witnessed_at(),
        });
        Ok(found.to_string())
    })
}

/// It returns only if they are consistent.
#[pyfunction]
pub fn compare(
    python: Python,
    locations: [PathBuf; 2],
    keys: Option<&[u8]>,
    ca_file: Option<PathBuf>,
) -> PyResult<()> {
    let trust = keys
        .map(|keys| inputs::trust(keys, NOT_VALID))
        .transpose()?;
    let view = |location: &Path| {
        if is_url(location.as_os_str()) || location.is_dir() {
            return LogView::of_site(&Site::with_ca_file(location, ca_file.as_deref())?);
        }
        LogView::of_file(location)
    };
    let compare =
        || pith_signer_audit::compare(&view(&locations[0])?, &view(&locations[1])?, trust.as_ref());
    let comparison = python
        .detach(compare)
        .map_err(|error| stop_at(error, UNDECIDED))?;
    if comparison.is_fork() {
        return Err(stop(
            "fork",
            "the two cannot both be true; keep both, as they are the evidence",
        ));
    }
    Ok(())
}
