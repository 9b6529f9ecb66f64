//! Verifies one signature of a registry in memory.

use pith_signer_core::{document::Claim, log::Proof};
use pith_signer_fixtures::{Registry, receipt};
use pith_signer_verify::{Evidence, Policy, Problem, SignatureProblem, Trust, Verdict, Verifier};

pub fn verifier(registry: &Registry, proofs: &[Proof], policy: Policy) -> Verifier {
    let trust = Trust::parse(&registry.key_document()).unwrap();
    let mut evidence = Evidence::new();
    for proof in proofs {
        evidence = evidence.with_proofs(&proof.to_string()).unwrap();
    }
    Verifier::new(trust, evidence, policy)
}

/// With logging not required.
pub fn verdict(registry: &Registry, claim: &Claim, proofs: &[Proof]) -> Verdict {
    let policy = Policy::default().require_logged(false);
    verifier(registry, proofs, policy).verify(&receipt(claim))
}

/// The logged time of a valid signature, or what is wrong with it.
pub fn finding(
    registry: &Registry,
    claim: &Claim,
    proofs: &[Proof],
) -> Result<Option<String>, SignatureProblem> {
    let verdict = verdict(registry, claim, proofs);
    match verdict.problems().last() {
        None => Ok(verdict.signatures()[0].logged_at()),
        Some(Problem::Signature { problem, .. }) => Err(problem.clone()),
        Some(other) => panic!("{other}"),
    }
}
