//! When logging is required, and what several proofs amount to.

use pith_signer_fixtures::{Registry, at, receipt};
use pith_signer_verify::{Evidence, Outcome, Policy, Warning};

use crate::checking::{verdict, verifier};

#[test]
fn giving_a_proof_requires_logging_unless_the_caller_says_otherwise() {
    let mut registry = Registry::new();
    let document = receipt(&registry.issue(1, "a", at(1)));
    registry.issue(1, "b", at(2));
    let unrelated = [registry.proof(2, 3)];
    let outcome = |proofs, policy| {
        verifier(&registry, proofs, policy)
            .verify(&document)
            .outcome()
    };
    let default = Policy::default;
    assert_eq!(outcome(&[], default()), Outcome::Valid);
    assert_eq!(
        outcome(&[], default().require_logged(true)),
        Outcome::Undecided
    );
    assert_eq!(outcome(&unrelated, default()), Outcome::Undecided);
    assert_eq!(
        outcome(&unrelated, default().require_logged(false)),
        Outcome::Valid
    );
}

#[test]
fn a_false_proof_counts_in_any_order() {
    let mut registry = Registry::new();
    let claim = registry.issue(1, "a", at(1));
    let mut proofs = [registry.proof(1, 2), registry.proof(1, 2)];
    proofs[0].path[0].0[0] ^= 1;
    assert_eq!(
        verdict(&registry, &claim, &proofs).outcome(),
        Outcome::NotValid
    );
    proofs.reverse();
    assert_eq!(
        verdict(&registry, &claim, &proofs).outcome(),
        Outcome::NotValid
    );
}

#[test]
fn the_earliest_time_is_reported_and_unrelated_proofs_are_named() {
    let mut registry = Registry::new();
    registry.issue(1, "a", at(1));
    registry.issue(1, "b", at(2));
    let claim = registry.issue(1, "a", at(3));
    for indexes in [[2, 1, 3, 2], [2, 3, 1, 2]] {
        let verdict = verdict(
            &registry,
            &claim,
            &indexes.map(|index| registry.proof(index, 4)),
        );
        assert_eq!(verdict.signatures()[0].logged_at(), Some(at(1).to_string()));
        assert!(matches!(
            verdict.warnings(),
            [Warning::UnrelatedProofs { proofs, .. }] if *proofs == [0..1, 3..4]
        ));
    }
}

#[test]
fn files_of_proofs_may_be_joined_with_their_byte_order_marks() {
    let marked = format!("\u{feff}{}", Registry::new().proof(0, 1));
    let evidence = Evidence::new().with_proofs(&marked.repeat(2)).unwrap();
    assert_eq!(evidence.proof_count(), 2);
}
