//! Every kind of commit fails twice: once lost, and once landed but reported as failed.

use super::rig::*;
use crate::{
    ledger::{error::Result, rollover::When},
    store::testing::Fault,
};

/// Fails `write` in both ways. Afterwards the ledger has the store's state, and signs on.
fn fail_twice(prepare: fn(&mut Rig), write: fn(&mut Rig) -> Result<()>, entries: u64) {
    for (fault, added) in [(Fault::Lost, 0), (Fault::LandedButFailed, entries)] {
        let mut rig = Rig::new();
        prepare(&mut rig);
        let before = rig.head();
        *rig.fault.lock() = Some(fault);
        write(&mut rig).unwrap_err();
        assert_eq!(rig.head(), before, "an uncertain head is not published");
        assert!(rig.ledger.health().blocker().is_some());

        rig.ledger.commit(|_| Ok(())).unwrap();
        assert_eq!(rig.head().size, before.size + added);
        rig.sign().unwrap();
        rig.ledger.tick().unwrap();
        assert!(rig.ledger.health().blocker().is_none());
        rig.audit();
        rig.assert_swept();
    }
}

fn schedule(rig: &mut Rig) {
    rig.rotate(When::In(DAY)).unwrap();
}

#[test]
fn a_signature_whose_commit_fails_is_not_released() {
    fail_twice(|_| {}, |rig| rig.sign().map(drop), 1);
}

#[test]
fn a_schedule_lands_with_its_private_key_or_not_at_all() {
    fail_twice(|_| {}, |rig| rig.rotate(When::In(DAY)).map(drop), 1);
}

#[test]
fn a_cancel_that_fails_destroys_no_key_that_is_still_needed() {
    fail_twice(schedule, Rig::cancel, 1);
}

#[test]
fn an_activation_that_fails_happens_once() {
    let due = |rig: &mut Rig| {
        schedule(rig);
        rig.clock.pass(DAY);
    };
    fail_twice(due, |rig| rig.ledger.tick(), 1);
}

#[test]
fn revoking_the_active_key_is_four_statements_or_none() {
    let revoke = |rig: &mut Rig| {
        let active = rig.history().active().id.clone();
        rig.revoke(active.as_str(), None)
    };
    fail_twice(schedule, revoke, 4);
}

#[test]
fn a_retry_of_a_change_that_landed_is_refused() {
    let mut rig = Rig::new();
    *rig.fault.lock() = Some(Fault::LandedButFailed);
    let new_key = rig.new_key().unwrap();
    let mut rotate = || {
        rig.ledger.commit(|commit| {
            commit.expect_sequence(1)?;
            commit.rotate_now(new_key.clone(), "test")
        })
    };
    assert_eq!(
        [rotate(), rotate()].map(|result| result.unwrap_err().reason().name()),
        ["STORE_UNAVAILABLE", "HISTORY_CHANGED"]
    );
    assert_eq!(rig.actions(), ["create", "schedule", "activate"]);
}
