//! A clock that is wrong.

use std::time::Duration;

use super::rig::*;
use crate::{
    ledger::{Ledger, rollover::When},
    reason::Reason,
    store::{StoreStatus, testing::Fault},
};

#[track_caller]
fn assert_doubts(ledger: &mut Ledger) {
    assert_eq!(ledger.tick().unwrap_err().reason(), Reason::ClockJumped);
}

/// Only a Sign call has seen the jump.
fn after_a_jump(by: Duration) -> Rig {
    let mut rig = Rig::new();
    rig.clock.step_forward(by);
    assert_eq!(rig.sign().unwrap_err().reason(), Reason::ClockJumped);
    rig
}

#[test]
fn a_clock_stepped_back_never_brings_a_key_back_and_is_reported() {
    let mut rig = Rig::periodic();
    rig.rotate(When::In(HOUR)).unwrap();
    rig.clock.pass(HOUR);
    assert_eq!(rig.sign().unwrap(), 1);
    rig.clock.step_back(HOUR);
    for _ in 0..2 {
        rig.ledger.tick().unwrap();
        assert_eq!(rig.sign().unwrap(), 1);
        assert!(rig.ledger.health().warnings()[0].contains("the clock is 1h behind the log"));
        rig.restart();
    }
    rig.ledger.tick().unwrap();
    rig.clock.step_forward(HOUR + MICROSECOND);
    rig.ledger.tick().unwrap();
    assert!(rig.ledger.health().warnings().is_empty());
    rig.audit();
}

#[test]
fn a_clock_stepped_forward_stops_signing_and_rollovers_until_it_returns() {
    let mut rig = Rig::periodic();
    rig.rotate(When::In(DAY)).unwrap();
    rig.clock.step_forward(YEAR);
    for _ in 0..2 {
        assert_eq!(rig.sign().unwrap_err().reason(), Reason::ClockJumped);
        rig.ledger.tick().unwrap_err();
        let blocker = rig.ledger.health().blocker().unwrap().to_string();
        assert!(blocker.contains("has stepped forward by 366d"), "{blocker}");
        rig.restart();
    }
    rig.clock.step_back(YEAR);
    rig.ledger.tick().unwrap();
    assert_eq!(rig.sign().unwrap(), 0);
    assert_eq!(rig.actions(), ["create", "schedule"]);
}

#[test]
fn a_step_of_an_hour_is_believed_and_one_microsecond_more_is_not() {
    let mut rig = Rig::new();
    rig.clock.step_forward(HOUR);
    assert_eq!(rig.sign().unwrap(), 0);
    rig.clock.step_forward(HOUR + MICROSECOND);
    assert_eq!(rig.sign().unwrap_err().reason(), Reason::ClockJumped);
}

#[test]
fn a_start_one_common_year_after_the_last_entry_is_refused() {
    let mut rig = Rig::periodic();
    rig.clock.pass(DAY);
    rig.sign().unwrap();
    rig.clock.step_forward(365 * DAY);
    rig.restart();
    let error = rig.sign().unwrap_err();
    assert_eq!(error.reason(), Reason::ClockJumped);
    assert!(
        error
            .to_string()
            .contains("is past the last log entry by 365d")
    );
}

#[test]
fn accepting_the_clock_makes_one_rollover_and_keeps_the_guard() {
    let mut rig = Rig::periodic();
    rig.rotate(When::In(DAY)).unwrap();
    rig.clock.step_forward(3 * YEAR);
    rig.setup.accept_clock = true;
    rig.restart();
    for _ in 0..5 {
        rig.ledger.tick().unwrap();
    }
    assert_eq!(rig.actions(), ["create", "schedule", "activate"]);
    rig.clock.step_forward(YEAR);
    assert_eq!(rig.sign().unwrap_err().reason(), Reason::ClockJumped);
}

#[test]
fn no_length_of_downtime_makes_a_jump_believed() {
    let mut rig = after_a_jump(2 * HOUR);
    for downtime in [Duration::ZERO, HOUR, 30 * DAY] {
        rig.clock.pass(downtime);
        rig.restart();
        assert_eq!(rig.sign().unwrap_err().reason(), Reason::ClockJumped);
        assert_doubts(&mut rig.replica().0);
    }
}

#[test]
fn a_clock_that_is_corrected_during_downtime_is_believed_for_half_the_jump() {
    for (downtime, is_believed) in [(15 * DAY, true), (15 * DAY + MICROSECOND, false)] {
        let mut rig = after_a_jump(30 * DAY);
        rig.clock.step_back(30 * DAY);
        rig.clock.pass(downtime);
        rig.restart();
        assert_eq!(rig.sign().is_ok(), is_believed);
    }
}

#[test]
fn the_time_that_a_jump_lasts_is_not_held_against_the_corrected_clock() {
    let mut rig = after_a_jump(2 * HOUR);
    rig.clock.pass(10 * DAY);
    assert_doubts(&mut rig.ledger);
    rig.clock.step_back(2 * HOUR);
    rig.restart();
    rig.sign().unwrap();
}

#[test]
fn a_clock_that_comes_only_part_of_the_way_back_is_still_doubted() {
    let mut rig = after_a_jump(30 * DAY);
    rig.restart();
    assert_doubts(&mut rig.ledger);
    rig.clock.step_back(29 * DAY);
    assert_doubts(&mut rig.ledger);
    assert_doubts(&mut rig.replica().0);
}

#[test]
fn a_jump_that_has_passed_is_not_held_against_later_downtime() {
    let mut rig = after_a_jump(2 * HOUR);
    rig.clock.step_back(2 * HOUR);
    rig.ledger.tick().unwrap();
    rig.clock.pass(300 * DAY);
    rig.restart();
    rig.sign().unwrap();
}

#[test]
fn a_replica_that_started_before_the_jump_was_recorded_heeds_the_record() {
    let mut rig = Rig::new();
    rig.clock.step_forward(30 * DAY);
    let (mut newcomer, _) = rig.replica();
    newcomer.tick().unwrap();
    assert_doubts(&mut rig.ledger);
    assert_doubts(&mut newcomer);
    assert_doubts(&mut rig.ledger);
}

#[test]
fn a_replica_whose_machine_was_paused_is_put_right_by_one_that_kept_count() {
    let mut rig = Rig::new();
    let paused_clock = rig.clock.copy();
    let mut setup = rig.replica().1;
    setup.clock = paused_clock.clone();
    let mut paused = rig.open(setup);
    paused.tick().unwrap();
    rig.clock.pass(DAY);
    paused_clock.step_forward(DAY);
    assert_doubts(&mut paused);
    rig.ledger.tick().unwrap();
    paused.tick().unwrap();
    rig.sign().unwrap();
}

#[test]
fn an_acceptance_reaches_the_others_with_nothing_signed_even_if_its_first_write_fails() {
    for fault in [Fault::Lost, Fault::LandedButFailed] {
        let mut rig = after_a_jump(3 * YEAR);
        let (mut other, _) = rig.replica();
        assert_doubts(&mut other);
        rig.setup.accept_clock = true;
        rig.restart();
        *rig.fault.lock() = Some(fault);
        rig.ledger.tick().unwrap_err();
        rig.ledger.tick().unwrap();
        other.tick().unwrap();
        rig.setup.accept_clock = false;
        rig.restart();
        rig.sign().unwrap();
    }
}

#[test]
fn a_jump_whose_record_is_lost_is_recorded_at_the_next_tick() {
    let mut rig = Rig::new();
    rig.clock.step_forward(DAY);
    *rig.fault.lock() = Some(Fault::Lost);
    assert_doubts(&mut rig.ledger);
    assert_doubts(&mut rig.ledger);
    assert_doubts(&mut rig.replica().0);
}

#[test]
fn a_clock_that_is_first_set_after_the_start_costs_only_a_restart() {
    let mut rig = Rig::new();
    rig.clock.step_back(YEAR);
    rig.restart();
    rig.ledger.tick().unwrap();
    rig.clock.step_forward(YEAR + DAY);
    assert_doubts(&mut rig.ledger);
    rig.restart();
    rig.sign().unwrap();
}

#[test]
fn a_jump_is_recorded_while_the_store_is_behind() {
    let mut rig = Rig::new();
    let mut store = rig.location.open().unwrap();
    let held_back = store.write(|store, _| store.set_status(StoreStatus::Behind));
    held_back.unwrap();
    rig.clock.step_forward(DAY);
    assert_eq!(rig.ledger.tick().unwrap_err().reason(), Reason::ReadOnly);
    store.let_sign(rig.head()).unwrap();
    rig.restart();
    assert_doubts(&mut rig.ledger);
}
