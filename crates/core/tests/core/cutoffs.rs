//! Proofs of inclusion, and what survives a revocation.

use pith_signer_core::{
    document::Claim,
    history::Action,
    log::{EntryKind, Proof},
    trust::Doubt,
};

use crate::registry::{LOG_KEY, Registry, at, claim, id, key, new_key, verdict};

/// Key 1 signs at indexes 1 and 2, and is then revoked with this cut-off.
fn revoked(cutoff: u64) -> (Registry, [Claim; 2]) {
    let mut registry = Registry::new();
    let claims = [
        registry.issue(1, "early", at(5)),
        registry.issue(1, "late", at(6)),
    ];
    registry.rotate(1, 2, 100);
    registry.revoke(1, cutoff, 110, 2).unwrap();
    (registry, claims)
}

#[test]
fn a_logged_signature_survives_with_its_proof_and_reports_the_logged_time() {
    let (registry, [early, _]) = revoked(5);
    let backdated = Claim {
        time: Some(at(1)),
        ..early
    };
    assert_eq!(
        verdict(&registry.trust(), &backdated, None),
        Err(Doubt::NeedsProof(id(1)))
    );
    assert_eq!(
        verdict(&registry.trust(), &backdated, Some(&registry.proof(1, 5))),
        Ok(Some(at(5)))
    );
}

#[test]
fn a_cut_off_that_was_moved_back_drops_what_was_logged_from_there_on() {
    let (registry, [early, late]) = revoked(2);
    assert_eq!(
        verdict(&registry.trust(), &early, Some(&registry.proof(1, 2))),
        Ok(Some(at(5)))
    );
    assert_eq!(
        verdict(&registry.trust(), &late, Some(&registry.proof(2, 6))),
        Err(Doubt::CutOff(id(1)))
    );
}

#[test]
fn a_checkpoint_forged_with_the_logs_key_gets_nothing_past_a_cut_off() {
    let (registry, _) = revoked(5);
    let mut thief = Registry::new();
    let forged = thief.issue(1, "forged", at(5));
    thief.entries.extend(&registry.entries[2..]);
    let with_proof_at = |size| {
        let proof = thief.proof(1, size);
        assert!(
            proof
                .checkpoint
                .is_signed_by(registry.history.origin(), registry.history.log_key())
        );
        verdict(&registry.trust(), &forged, Some(&proof))
    };
    assert_eq!(
        verdict(&Registry::rotated().trust(), &forged, None),
        Ok(None)
    );
    assert_eq!(
        with_proof_at(5),
        Err(Doubt::FalseProof(
            "its root is not the one that the revocation names"
        ))
    );
    for size in [4, 6] {
        assert_eq!(
            with_proof_at(size),
            Err(Doubt::ProofElsewhere {
                key: id(1),
                size,
                cutoff: 5
            })
        );
    }
}

#[test]
fn an_entry_logged_after_its_key_retired_does_not_survive() {
    let mut registry = Registry::rotated();
    let forged = registry.issue(1, "forged", at(5));
    registry.revoke(1, 4, 110, 2).unwrap();
    assert_eq!(
        verdict(&registry.trust(), &forged, Some(&registry.proof(3, 4))),
        Err(Doubt::CutOff(id(1)))
    );
}

#[test]
fn an_honest_proof_cannot_be_borrowed() {
    let (registry, _) = revoked(5);
    let (forged, mut proof) = (claim(1, "forged", at(5)), registry.proof(1, 5));
    assert_eq!(
        verdict(&registry.trust(), &forged, Some(&proof)),
        Err(Doubt::FalseProof("it is for another entry"))
    );
    (proof.entry.digest, proof.entry.signature) = (forged.digest, forged.signature);
    let doubt = Doubt::FalseProof("its path does not lead to its checkpoint's root");
    assert_eq!(
        verdict(&registry.trust(), &forged, Some(&proof)),
        Err(doubt)
    );
}

#[test]
fn a_statements_entry_proves_no_signature() {
    let mut registry = Registry::new();
    let claim = registry.issue(1, "a", at(5));
    registry.entries[1].kind = EntryKind::Statement;
    let doubt = Doubt::FalseProof("it is for another entry");
    assert_eq!(
        verdict(&registry.trust(), &claim, Some(&registry.proof(1, 2))),
        Err(doubt)
    );
}

#[test]
fn a_logged_time_outside_the_window_overrules_the_claimed_one() {
    let mut registry = Registry::rotated();
    let claim = Claim {
        time: Some(at(5)),
        ..registry.issue(1, "a", at(100))
    };
    let doubt = Doubt::OutsideWindow {
        key: id(1),
        time: at(100),
    };
    assert_eq!(
        verdict(&registry.trust(), &claim, Some(&registry.proof(3, 4))),
        Err(doubt)
    );
}

#[test]
fn only_the_current_log_key_vouches_for_a_time() {
    let mut registry = Registry::new();
    let claim = registry.issue(1, "a", at(5));
    let log_key_b64 = Some(key(99).public());
    let action = Action::Recover {
        key: new_key(5),
        cutoffs: vec![],
        log_key_b64,
        recovery: None,
    };
    registry.state(action, 10, &[5, 101, 102]).unwrap();
    let signed_by = |n| {
        let proof = Proof {
            checkpoint: registry.checkpoint(3, n),
            ..registry.proof(1, 3)
        };
        verdict(&registry.trust(), &claim, Some(&proof))
    };
    assert_eq!(signed_by(99), Ok(Some(at(5))));
    assert_eq!(signed_by(LOG_KEY), Ok(None));
    assert_eq!(
        signed_by(9),
        Err(Doubt::FalseProof(
            "its checkpoint is not signed by this registry's log key"
        ))
    );
}
