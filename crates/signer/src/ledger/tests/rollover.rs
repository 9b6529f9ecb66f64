//! Rollovers, planned and periodic.

use std::time::Duration;

use super::rig::*;
use crate::{
    ledger::{Logged, clock::Clock, rollover::When},
    reason::Reason,
};

#[test]
fn one_microsecond_before_rotates_at_is_the_old_key_and_at_it_the_new() {
    let mut rig = Rig::new();
    let rotates_at = rig.rotate(When::In(DAY)).unwrap();
    rig.clock.pass(DAY - MICROSECOND);
    assert_eq!(rig.sign().unwrap(), 0);
    rig.clock.pass(MICROSECOND);
    // With no tick in between: the switch does not depend on the timer.
    assert_eq!(rig.sign().unwrap(), 1);
    assert_eq!(rig.released[1].1.time, rotates_at);
    rig.audit();
}

#[test]
fn a_signature_that_was_queued_across_the_switch_is_never_logged() {
    let mut rig = Rig::new();
    rig.rotate(When::In(DAY)).unwrap();
    let queued = rig.batch().unwrap();
    rig.clock.pass(DAY);
    assert_eq!(rig.log(queued).unwrap(), Logged::Stale);
    assert_eq!(rig.head().size, 3);
}

#[test]
fn an_idle_daemon_switches_and_destroys_the_old_key_at_its_next_tick() {
    let mut rig = Rig::new();
    rig.rotate(When::In(DAY)).unwrap();
    rig.clock.pass(DAY);
    rig.ledger.tick().unwrap();
    assert_eq!(rig.actions(), ["create", "schedule", "activate"]);
    rig.assert_swept();
}

#[test]
fn a_short_lead_is_refused_with_the_earliest_time_allowed() {
    let mut rig = Rig::new();
    let refusal = rig.rotate(When::In(HOUR - MICROSECOND)).unwrap_err();
    assert_eq!(refusal.reason(), Reason::LeadTooShort);
    assert!(
        refusal.to_string().contains("2027-01-01T01:00:00.000000Z"),
        "{refusal}"
    );
    rig.rotate(When::In(HOUR)).unwrap();
}

#[test]
fn a_year_of_periodic_rollovers_each_has_its_full_lead() {
    let mut rig = Rig::periodic();
    for day in 1..=360 {
        rig.clock.pass(DAY);
        rig.ledger.tick().unwrap();
        assert_eq!(rig.sign().unwrap(), day / 30);
        assert_eq!(rig.history().next().is_some(), day % 30 >= 23, "day {day}");
    }
    rig.audit();
}

#[test]
fn three_periods_of_downtime_end_in_one_rollover_to_the_published_key() {
    let mut rig = Rig::periodic();
    rig.clock.pass(23 * DAY);
    rig.ledger.tick().unwrap();
    let published = rig.history().next().unwrap().public;
    rig.clock.pass(100 * DAY);
    rig.restart();
    for _ in 0..5 {
        rig.ledger.tick().unwrap();
    }
    assert_eq!(rig.actions(), ["create", "schedule", "activate"]);
    assert_eq!(rig.history().active().public, published);
}

#[test]
fn downtime_before_the_next_key_was_published_gives_the_full_lead() {
    let mut rig = Rig::periodic();
    rig.clock.pass(100 * DAY);
    rig.restart();
    rig.ledger.tick().unwrap();
    assert_eq!(
        rig.history().active().rotates_at,
        Some(rig.clock.wall().plus(7 * DAY))
    );
    assert_eq!(rig.sign().unwrap(), 0);
}

#[test]
fn a_lost_next_key_stops_signing_only_until_it_is_cancelled() {
    let mut rig = Rig::new();
    rig.rotate(When::In(DAY)).unwrap();
    let next = rig.history().next().unwrap().public;
    rig.location
        .open()
        .unwrap()
        .write(|store, _| store.delete_key(next))
        .unwrap();
    rig.clock.pass(2 * DAY);
    assert!(
        rig.sign()
            .unwrap_err()
            .to_string()
            .contains("signerctl key cancel")
    );
    assert_eq!(
        rig.ledger.tick().unwrap_err().reason(),
        Reason::KeyUnavailable
    );
    rig.cancel().unwrap();
    assert_eq!(rig.sign().unwrap(), 0);
    rig.ledger.tick().unwrap();
    rig.audit();
}

#[test]
fn the_key_document_is_never_cached_past_rotates_at() {
    let mut rig = Rig::new();
    let rotates_at = rig.rotate(When::In(HOUR)).unwrap();
    let max_age = |now| rig.setup.policy.max_age(&rig.history(), now).as_secs();
    let times = [
        rig.clock.wall(),
        rig.clock.wall().plus(HOUR - Duration::from_secs(10)),
        rotates_at.plus(HOUR),
    ];
    assert_eq!(times.map(max_age), [300, 10, 0]);
}
