//! Proofs of inclusion, and what survives a revocation.

use pith_signer_core::{
    attribution::AttributionError,
    document::Claim,
    history::Action,
    log::{EntryKind, Proof},
};
use pith_signer_fixtures::{LOG_KEY, Registry, at, claim, id, key, new_key};
use pith_signer_verify::{FalseProof, Outcome, SignatureProblem};

use crate::checking::{finding, verdict};

/// Key 1 signs at indexes 1 and 2, and is then revoked with this cut-off.
fn revoked(cutoff: u64) -> (Registry, [Claim; 2]) {
    let mut registry = Registry::new();
    let early = registry.issue(1, "early", at(5));
    let late = registry.issue(1, "late", at(6));
    registry.rotate(1, 2, 100);
    registry.revoke(1, cutoff, 110, 2).unwrap();
    (registry, [early, late])
}

fn logged_at(seconds: u64) -> Result<Option<String>, SignatureProblem> {
    Ok(Some(at(seconds).to_string()))
}

fn false_proof(how: FalseProof) -> Result<Option<String>, SignatureProblem> {
    Err(SignatureProblem::FalseProof(how))
}

#[test]
fn a_logged_signature_survives_with_its_proof_and_reports_the_logged_time() {
    let (registry, [mut backdated, _]) = revoked(5);
    backdated.time = Some(at(1));
    assert!(matches!(
     finding(&registry, &backdated, &[]),
     Err(SignatureProblem::NeedsProof { key, .. }) if key == id(1)
    ));
    assert_eq!(
        finding(&registry, &backdated, &[registry.proof(1, 5)]),
        logged_at(5)
    );
}

#[test]
fn a_cut_off_that_was_moved_back_drops_what_was_logged_from_there_on() {
    let (registry, [early, late]) = revoked(2);
    assert_eq!(
        finding(&registry, &early, &[registry.proof(1, 2)]),
        logged_at(5)
    );
    assert!(matches!(
     finding(&registry, &late, &[registry.proof(2, 6)]),
     Err(SignatureProblem::CutOff { key, .. }) if key == id(1)
    ));
}

#[test]
fn a_checkpoint_forged_with_the_logs_key_gets_nothing_past_a_cut_off() {
    let (registry, _) = revoked(5);
    let mut thief = Registry::new();
    let forged = thief.issue(1, "forged", at(5));
    thief.entries.extend(&registry.entries[2..]);
    assert_eq!(finding(&Registry::rotated(), &forged, &[]), Ok(None));
    assert_eq!(
        finding(&registry, &forged, &[thief.proof(1, 5)]),
        false_proof(FalseProof::CutoffRoot)
    );
    for size in [4, 6] {
        assert!(matches!(
            finding(&registry, &forged, &[thief.proof(1, size)]),
            Err(SignatureProblem::ProofElsewhere { key, size: found, cutoff: 5, .. })
                if key == id(1) && found == size
        ));
    }
}

#[test]
fn an_entry_logged_after_its_key_retired_does_not_survive() {
    let mut registry = Registry::rotated();
    let forged = registry.issue(1, "forged", at(5));
    registry.revoke(1, 4, 110, 2).unwrap();
    assert!(matches!(
     finding(&registry, &forged, &[registry.proof(3, 4)]),
     Err(SignatureProblem::CutOff { key, .. }) if key == id(1)
    ));
}

#[test]
fn an_honest_proof_cannot_be_borrowed() {
    let (registry, _) = revoked(5);
    let forged = claim(1, "forged", at(5));
    let mut proofs = [registry.proof(1, 5)];
    assert!(matches!(
     finding(&registry, &forged, &proofs),
     Err(SignatureProblem::NeedsProof { key, .. }) if key == id(1)
    ));
    proofs[0].entry.digest = forged.digest;
    assert_eq!(
        finding(&registry, &forged, &proofs),
        false_proof(FalseProof::OtherEntry)
    );
    proofs[0].entry.signature = forged.signature;
    assert_eq!(
        finding(&registry, &forged, &proofs),
        false_proof(FalseProof::Path)
    );
}

#[test]
fn a_statements_entry_proves_no_signature() {
    let mut registry = Registry::new();
    let claim = registry.issue(1, "a", at(5));
    registry.entries[1].kind = EntryKind::Statement;
    assert_eq!(
        finding(&registry, &claim, &[registry.proof(1, 2)]),
        false_proof(FalseProof::OtherEntry)
    );
}

#[test]
fn a_logged_time_outside_the_window_overrules_the_claimed_one() {
    let mut registry = Registry::rotated();
    let mut claim = registry.issue(1, "a", at(100));
    claim.time = Some(at(5));
    assert!(matches!(
        finding(&registry, &claim, &[registry.proof(3, 4)]),
        Err(SignatureProblem::LoggedOutsideWindow { key, time, .. }) if key == id(1) && time == at(100)
    ));
}

#[test]
fn only_the_current_log_key_vouches_for_a_time() {
    let mut registry = Registry::new();
    let claim = registry.issue(1, "a", at(5));
    let action = Action::Recover {
        key: new_key(5),
        cutoffs: vec![],
        log_key_b64: Some(key(99).public()),
        recovery: None,
    };
    registry.state(action, 10, &[5, 101, 102]).unwrap();
    let signed_by = |n| {
        let proof = Proof {
            checkpoint: registry.checkpoint(3, n),
            ..registry.proof(1, 3)
        };
        finding(&registry, &claim, &[proof])
    };
    assert_eq!(signed_by(99), logged_at(5));
    assert_eq!(signed_by(LOG_KEY), Ok(None));
    assert_eq!(signed_by(9), false_proof(FalseProof::Checkpoint));
}

#[test]
fn a_signature_with_no_key_or_time_counts_for_the_active_key_or_with_a_proof() {
    let mut registry = Registry::new();
    let bare = Claim {
        key_id: None,
        fingerprint: None,
        time: None,
        ..registry.issue(1, "a", at(5))
    };
    assert_eq!(finding(&registry, &bare, &[]), Ok(None));
    registry.rotate(1, 2, 100);
    assert_eq!(
        finding(&registry, &bare, &[]),
        Err(SignatureProblem::Attribution(AttributionError::Anonymous))
    );
    assert_eq!(
        finding(&registry, &bare, &[registry.proof(1, 4)]),
        logged_at(5)
    );
}

#[test]
fn a_proof_from_before_the_revocation_does_no_harm_beside_a_good_one() {
    let (registry, [early, _]) = revoked(5);
    for sizes in [[2, 5], [5, 2]] {
        let verdict = verdict(
            &registry,
            &early,
            &sizes.map(|size| registry.proof(1, size)),
        );
        assert_eq!(verdict.outcome(), Outcome::Valid);
        assert!(verdict.warnings()[0].to_string().contains("of no use"));
    }
}
