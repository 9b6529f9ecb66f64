//! A clock that is wrong.

use super::rig::*;
use crate::{ledger::rollover::When, reason::Reason};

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
    for what in [
        "has stepped forward by 366d",
        "is past the last log entry by 366d",
    ] {
        assert_eq!(rig.sign().unwrap_err().reason(), Reason::ClockJumped);
        rig.ledger.tick().unwrap_err();
        assert!(
            rig.ledger
                .health()
                .blocker()
                .unwrap()
                .to_string()
                .contains(what)
        );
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
    assert_eq!(rig.sign().unwrap_err().reason(), Reason::ClockJumped);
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
