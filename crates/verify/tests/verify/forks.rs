//! Heads in hand that cannot be of one log.

use pith_signer_core::{document::Claim, history::Action, log::Proof};
use pith_signer_fixtures::{Registry, at};
use pith_signer_verify::{Outcome, Problem};

use crate::checking::verdict;

/// Two logs of 8 entries that share the claim at index 1, and differ from index 2 on.
fn branches() -> (Claim, [Registry; 2]) {
    let mut trunk = Registry::new();
    let claim = trunk.issue(1, "shared", at(1));
    let branches = ["left", "right"].map(|name| {
        let mut branch = trunk.clone();
        for number in 2..8 {
            branch.issue(1, &format!("{name} {number}"), at(2));
        }
        branch
    });
    (claim, branches)
}

fn fork_size(registry: &Registry, claim: &Claim, proofs: &[Proof]) -> Option<u64> {
    let verdict = verdict(registry, claim, proofs);
    match verdict.problems() {
        [] => None,
        [Problem::LogFork { size, .. }] if verdict.outcome() == Outcome::NotValid => Some(*size),
        problems => panic!("{problems:?}"),
    }
}

#[test]
fn two_signed_heads_conflict_wherever_the_proofs_show_one_size() {
    let (claim, [left, right]) = branches();
    assert_eq!(
        fork_size(&left, &claim, &[left.proof(1, 8), right.proof(1, 8)]),
        Some(4)
    );
    assert_eq!(
        fork_size(&left, &claim, &[right.proof(1, 4), left.proof(1, 7)]),
        Some(4)
    );
    assert_eq!(
        fork_size(&left, &claim, &[left.proof(1, 3), right.proof(2, 8)]),
        Some(3)
    );
    assert_eq!(
        fork_size(&left, &claim, &[left.proof(1, 3), left.proof(2, 8)]),
        None
    );
}

#[test]
fn a_proof_is_held_against_the_heads_that_the_history_names() {
    let (claim, [mut left, right]) = branches();
    left.rotate(1, 2, 100);
    assert_eq!(fork_size(&left, &claim, &[left.proof(1, 8)]), None);
    assert_eq!(fork_size(&left, &claim, &[right.proof(1, 8)]), Some(8));
}

#[test]
fn a_head_that_nobody_vouches_for_accuses_nobody() {
    let (claim, [left, right]) = branches();
    let invented = Proof {
        checkpoint: right.checkpoint(8, 9),
        ..right.proof(5, 8)
    };
    assert_eq!(
        fork_size(&left, &claim, &[left.proof(1, 8), invented]),
        None
    );
}

#[test]
fn a_history_that_names_two_roots_for_one_size_is_a_fork() {
    let (claim, [mut left, right]) = branches();
    left.rotate(1, 2, 100);
    let cutoff = right.cutoff(1, 8);
    left.state(Action::Revoke { cutoff }, 110, &[2]).unwrap();
    assert_eq!(fork_size(&left, &claim, &[right.proof(1, 8)]), Some(8));
}
