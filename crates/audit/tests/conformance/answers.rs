//! The libraries' answer to a case, in an adapter's words.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pith_signer_audit::{Audit, Error, LogView, Site, compare, known_forks};
use pith_signer_verify::{
    Evidence, EvidenceFile, Pin, Policy, Signature, Trust, Verifier, Witnesses,
};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::case::{Case, names_in};

const UNDECIDED: &str = "undecided";
const UNREADABLE: &str = "unreadable";

/// The error is a verdict that is reached early, and has nothing more to it.
type Result<T> = std::result::Result<T, &'static str>;

pub fn answer(case: Case) -> Value {
    let answer = match case.text("command").unwrap() {
        "verify" => verify(&case),
        "audit" => audit(&case),
        "compare" => compare_views(&case),
        other => panic!("{} has the unknown command {other}", case.name()),
    };
    answer.unwrap_or_else(|verdict| json!({ "verdict": verdict }))
}

fn verify(case: &Case) -> Result<Value> {
    let pin = pin(case)?;
    let mut trust = trust(case, "not valid")?;
    if let Some(pin) = pin {
        let pinned = trust.map(|trust| trust.pinned(pin)).transpose();
        trust = pinned.map_err(|_| UNDECIDED)?;
    }
    let mut policy = Policy::default().require_logged(case.requires_logging());
    if let Some(witnesses) = witnesses(case)? {
        policy = policy.require_witnesses(witnesses);
    }
    if let Some((limit, now)) = case.max_age() {
        policy = policy.max_age(limit, now);
    }
    let evidence = evidence(case)?;

    let document = text(&case.path("document").unwrap())?;
    let verdict = match (EvidenceFile::recognise(&document), trust) {
        (None, Some(trust)) => Verifier::new(trust, evidence, policy).verify(&document),
        (None, None) => return Err(UNREADABLE),
        (Some(file), Some(trust)) => file.verify(trust, evidence, policy),
        (Some(file), None) => file.verify_from_pin(pin.ok_or(UNREADABLE)?, evidence, policy),
    };
    let mut answer = json!({ "verdict": verdict.outcome().to_string() });
    if verdict.is_valid() {
        answer["logged"] = verdict.signatures().iter().map(logged).collect();
        let signatures = verdict.signatures().iter();
        answer["witnessed"] = signatures.clone().map(Signature::witnessed_at).collect();
        answer["anchors"] = json!(signatures.flat_map(Signature::anchors).collect::<Vec<_>>());
        answer["unchecked"] = verdict.unchecked().len().into();
        answer["warning"] = (!verdict.warnings().is_empty()).into();
    }
    Ok(answer)
}

fn witnesses(case: &Case) -> Result<Option<Witnesses>> {
    let parse = |path: PathBuf| text(&path)?.parse().map_err(|_| UNREADABLE);
    case.path("policy").map(parse).transpose()
}

fn evidence(case: &Case) -> Result<Evidence> {
    let mut evidence = Evidence::new();
    for path in case.paths("proofs") {
        let added = evidence.with_proofs(&text(&path)?);
        evidence = added.map_err(|_| UNREADABLE)?;
    }
    for path in case.paths("anchors") {
        let added = evidence.with_anchor(&fs::read(path).unwrap());
        evidence = added.map_err(|_| UNREADABLE)?;
    }
    if let Some(Ok(note)) = case.path("freshness").map(|path| text(&path)) {
        evidence = evidence.with_freshness(&note);
    }
    if let Some(path) = case.path("raw") {
        evidence = evidence.with_content_digest(Sha256::digest(fs::read(path).unwrap()).into());
    }
    if let Some(path) = case.path("log") {
        evidence = evidence.with_log(Site::at(path).unwrap().log().map_err(|_| UNDECIDED)?);
    }
    Ok(evidence)
}

fn logged(signature: &Signature) -> Value {
    match signature.logged_at() {
        Some(time) => time.into(),
        None => signature.logged().into(),
    }
}

fn audit(case: &Case) -> Result<Value> {
    let site = Site::at(case.path("log").unwrap()).unwrap();
    let trust = trust(case, "not sound")?;
    let witnesses = witnesses(case)?;
    let mirror = tempfile::tempdir().unwrap();
    let mut audit = Audit::new(&site);
    if let Some(trust) = &trust {
        audit = audit.trust(trust);
    }
    if let Some(pin) = pin(case)? {
        audit = audit.pin(pin);
    }
    if let Some(witnesses) = &witnesses {
        audit = audit.witnesses(witnesses);
    }
    if let Some(earlier) = case.path("mirror") {
        copy_folder(&earlier, mirror.path());
        audit = audit.mirror(mirror.path());
    }
    let misbehaviour = match audit.run() {
        Ok(report) => {
            let warning = !known_forks(mirror.path()).is_empty();
            return Ok(
                json!({ "verdict": "sound", "warning": warning, "witnessed": report.witnessed_at() }),
            );
        }
        Err(Error::Misbehaviour(misbehaviour)) => misbehaviour,
        Err(error) => return Err(verdict_of(error)),
    };
    let folder = misbehaviour.evidence().ok_or("not sound")?;
    let sides = [folder.join("saved"), folder.join("offered")];
    Ok(json!({ "verdict": "not sound", "evidence": is_fork(&sides, None) == Ok(true) }))
}

fn compare_views(case: &Case) -> Result<Value> {
    let trust = trust(case, "not valid")?;
    let is_fork = is_fork(&case.paths("views"), trust.as_ref())?;
    Ok(json!({ "verdict": if is_fork { "fork" } else { "consistent" } }))
}

fn is_fork(views: &[PathBuf], trust: Option<&Trust>) -> Result<bool> {
    let comparison = compare(&view(&views[0])?, &view(&views[1])?, trust);
    Ok(comparison.map_err(verdict_of)?.is_fork())
}

fn view(path: &Path) -> Result<LogView> {
    let view = if path.is_dir() {
        LogView::of_site(&Site::at(path).unwrap())
    } else {
        LogView::of_file(path)
    };
    view.map_err(verdict_of)
}

fn verdict_of(error: Error) -> &'static str {
    match error {
        Error::Local(local) if local.is_bad_input() => UNREADABLE,
        Error::Undecided(_) | Error::Misbehaviour(_) => UNDECIDED,
        Error::Local(_) | Error::Outage(_) => "failed",
    }
}

/// `refusal` is the command's word for keys that break a rule.
fn trust(case: &Case, refusal: &'static str) -> Result<Option<Trust>> {
    let Some(path) = case.path("keys") else {
        return Ok(None);
    };
    match Trust::parse(&text(&path)?) {
        Ok(trust) => Ok(Some(trust)),
        Err(error) if error.is_unreadable() => Err(UNREADABLE),
        Err(_) => Err(refusal),
    }
}

fn pin(case: &Case) -> Result<Option<Pin>> {
    let pin = case.text("pin").map(str::parse).transpose();
    pin.map_err(|_| UNREADABLE)
}

fn text(path: &Path) -> Result<String> {
    pith_signer_core::text::decode(&fs::read(path).unwrap()).map_err(|_| UNREADABLE)
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for name in names_in(from) {
        if from.join(&name).is_dir() {
            copy_folder(&from.join(&name), &to.join(&name));
        } else {
            fs::copy(from.join(&name), to.join(&name)).unwrap();
        }
    }
}
