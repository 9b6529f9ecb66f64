//! Gives verdicts on any number of documents, against one set of keys and evidence.

use std::time::{Duration, SystemTime};

use pith_signer_audit::{Error, PublishedLog};
use pith_signer_core::text;
use pith_signer_verify::{Evidence, EvidenceFile, Outcome, Pin, Policy, Trust, Verdict, Verifier};
use pyo3::{FromPyObject, Py, PyResult, Python, pyclass, pymethods};
use serde_json::{Value, json};

use crate::{
    inputs,
    site::Site,
    stop::{NOT_VALID, UNDECIDED, UNREACHABLE, UNREADABLE, stop},
};

/// `pith_signer._verify.Inputs`.
#[derive(FromPyObject)]
pub struct Inputs {
    keys: Option<Vec<u8>>,
    trust: Option<String>,
    policy: Option<Vec<u8>>,
    require_logged: Option<bool>,
    proofs: Vec<Vec<u8>>,
    anchors: Vec<Vec<u8>>,
    raw_sha256: Option<[u8; 32]>,
    freshness: Option<Vec<u8>>,
    max_age: Option<(Duration, SystemTime)>,
    log: Option<Py<Site>>,
}

#[pyclass(frozen)]
pub struct Checker {
    /// The keys as they were given, and a verifier that may have newer ones from the log.
    keys: Option<(Trust, Verifier)>,
    keys_of_log: Option<String>,
    pin: Option<Pin>,
    evidence: Evidence,
    policy: Policy,
}

#[pymethods]
impl Checker {
    #[new]
    fn new(python: Python, given: Inputs) -> PyResult<Self> {
        python.detach(|| Self::read(&given))
    }

    /// The log's key document, if it has statements or retractions that the given keys lack.
    #[getter]
    fn newer_keys(&self) -> Option<&str> {
        let header = |trust: &Trust| Some(trust.published().history()?.retraction_header());
        let (given, verifier) = self.keys.as_ref()?;
        self.keys_of_log
            .as_deref()
            .filter(|_| header(given) != header(verifier.trust()))
    }

    fn check(&self, python: Python, document: &[u8]) -> PyResult<String> {
        python.detach(|| {
            let verdict = self.verdict(&inputs::text("the document", document)?)?;
            match verdict
                .problems()
                .iter()
                .find(|problem| problem.is_outage())
            {
                Some(outage) if verdict.outcome() != Outcome::NotValid => {
                    Err(stop(UNREACHABLE, outage))
                }
                _ => Ok(describe(&verdict).to_string()),
            }
        })
    }
}

impl Checker {
    /// In the order of the rule `order-inputs`.
    fn read(given: &Inputs) -> PyResult<Self> {
        let pin = inputs::pin(given.trust.as_deref())?;
        let trust = given
            .keys
            .as_ref()
            .map(|keys| pinned(keys, pin))
            .transpose()?;
        let policy = policy(given)?;
        let mut evidence = evidence(given)?;
        let mut keys_of_log = None;
        if let Some(site) = &given.log {
            let log = open_log(site.get())?;
            keys_of_log = Some(log.key_document().text().into());
            evidence = evidence.with_log(log);
        }
        let with_verifier = |trust: Trust| {
            (
                trust.clone(),
                Verifier::new(trust, evidence.clone(), policy.clone()),
            )
        };
        Ok(Self {
            keys: trust.map(with_verifier),
            keys_of_log,
            pin,
            evidence,
            policy,
        })
    }

    fn verdict(&self, text: &str) -> PyResult<Verdict> {
        let evidence = || self.evidence.clone();
        let policy = || self.policy.clone();
        match (EvidenceFile::recognise(text), &self.keys, self.pin) {
            (None, Some((_, verifier)), _) => Ok(verifier.verify(text)),
            (Some(file), Some((trust, _)), _) => {
                Ok(file.verify(trust.clone(), evidence(), policy()))
            }
            (Some(file), None, Some(pin)) => Ok(file.verify_from_pin(pin, evidence(), policy())),
            _ => Err(stop(
                UNREADABLE,
                "give keys; only an evidence file can do with a pin alone",
            )),
        }
    }
}

fn pinned(keys: &[u8], pin: Option<Pin>) -> PyResult<Trust> {
    let trust = inputs::trust(keys, NOT_VALID)?;
    match pin {
        Some(pin) => trust.pinned(pin).map_err(|error| stop(UNDECIDED, error)),
        None => Ok(trust),
    }
}

fn policy(given: &Inputs) -> PyResult<Policy> {
    let mut policy = Policy::default();
    if let Some(required) = given.require_logged {
        policy = policy.require_logged(required);
    }
    if let Some(witnesses) = inputs::witnesses(given.policy.as_deref())? {
        policy = policy.require_witnesses(witnesses);
    }
    if let Some((limit, now)) = given.max_age {
        policy = policy.max_age(limit, now);
    }
    Ok(policy)
}

fn evidence(given: &Inputs) -> PyResult<Evidence> {
    let mut evidence = Evidence::new();
    for proofs in &given.proofs {
        evidence = inputs::read(
            "a proof",
            evidence.with_proofs(&inputs::text("a proof", proofs)?),
        )?;
    }
    for anchor in &given.anchors {
        evidence = inputs::read("an anchor", evidence.with_anchor(anchor))?;
    }
    if let Some(Ok(note)) = given.freshness.as_deref().map(text::decode) {
        evidence = evidence.with_freshness(&note);
    }
    if let Some(sha256) = given.raw_sha256 {
        evidence = evidence.with_content_digest(sha256);
    }
    Ok(evidence)
}

fn open_log(site: &Site) -> PyResult<PublishedLog> {
    site.site.log().map_err(|error| {
        let verdict = match &error {
            Error::Outage(_) => UNREACHABLE,
            Error::Misbehaviour(misbehaviour) if misbehaviour.is_fork() => NOT_VALID,
            _ => UNDECIDED,
        };
        stop(verdict, format_args!("the log cannot be used: {error}"))
    })
}

fn describe(verdict: &Verdict) -> Value {
    json!({
        "verdict": verdict.outcome().to_string(),
        "problems": Vec::from_iter(verdict.problems().iter().map(ToString::to_string)),
        "warnings": Vec::from_iter(verdict.warnings().iter().map(ToString::to_string)),
        "kind": verdict.kind(),
        "sha256": verdict.sha256(),
        "pith_number": verdict.pith_number(),
        "signatures": verdict.signatures(),
        "unchecked": verdict.unchecked(),
        "not_signed": verdict.not_signed(),
    })
}
