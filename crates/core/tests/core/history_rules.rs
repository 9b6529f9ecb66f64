//! When a rollover, a cancellation or a revocation is allowed, and what it changes.

use pith_signer_core::{
    digest::Digest,
    history::{Action, BrokenRule, Cutoff, NewKey, Status},
    log::Head,
};
use pith_signer_fixtures::{
    LOG_KEY, RECOVERY, Registry, at, endorse, id, just_before, new_key, schedule,
};

use crate::signing::assert_refused;

fn pending() -> Registry {
    let mut registry = Registry::new();
    registry.state(schedule(2, 100), 10, &[1, 2]).unwrap();
    registry
}

#[test]
fn a_late_activation_leaves_the_windows_where_they_were_published() {
    let mut registry = pending();
    registry
        .state(Action::Activate { key_id: id(2) }, 500, &[2])
        .unwrap();
    let keys = registry.history.keys().iter();
    let found: Vec<_> = keys
        .map(|key| {
            (
                key.status,
                key.activates_at,
                key.rotates_at,
                key.run.clone(),
            )
        })
        .collect();
    assert_eq!(
        found,
        [
            (Status::Retired, Some(at(0)), Some(at(100)), 0..2),
            (Status::Active, Some(at(100)), None, 2..u64::MAX)
        ]
    );
    assert_eq!(registry.history.active().took_over_at, Some(at(500)));
}

#[test]
fn one_rollover_is_pending_at_a_time_and_lies_ahead() {
    assert_refused(
        pending().state(schedule(3, 200), 20, &[1, 3]),
        "already pending",
    );
    assert_refused(
        Registry::new().state(schedule(2, 10), 10, &[1, 2]),
        "must be later than the statement",
    );
}

#[test]
fn activate_is_allowed_from_rotates_at_to_the_microsecond() {
    let mut registry = pending();
    let on_time = registry.draft(Action::Activate { key_id: id(2) }, 100);
    let mut early = on_time.clone();
    early.time = just_before(at(100));
    assert!(registry.history.due(early.time).is_none() && registry.history.due(at(100)).is_some());
    assert_refused(registry.push(endorse(early, &[2])), "before rotates_at");
    assert_eq!(registry.push(endorse(on_time, &[2])), Ok(()));
}

#[test]
fn cancel_and_activate_name_the_pending_key() {
    let wrong = Err(BrokenRule::WrongKey(id(3), "the next key"));
    assert_eq!(
        pending().state(Action::Cancel { key_id: id(3) }, 20, &[1]),
        wrong
    );
    assert_eq!(
        pending().state(Action::Activate { key_id: id(3) }, 100, &[2]),
        wrong
    );
    assert_eq!(
        Registry::new().state(Action::Cancel { key_id: id(3) }, 20, &[1]),
        wrong
    );
    assert_refused(
        Registry::new().state(Action::Activate { key_id: id(3) }, 20, &[3]),
        "no rollover is pending",
    );
}

#[test]
fn cancel_is_possible_even_when_overdue_and_reopens_the_window() {
    let mut registry = pending();
    registry
        .state(Action::Cancel { key_id: id(2) }, 500, &[1])
        .unwrap();
    assert_eq!(
        (
            &registry.history.active().id,
            registry.history.active().rotates_at
        ),
        (&id(1), None)
    );
    assert_eq!(
        registry
            .history
            .keys()
            .by_id(id(2).as_str())
            .unwrap()
            .status,
        Status::Cancelled
    );
}

#[test]
fn no_key_or_id_is_used_twice_in_any_role() {
    let mut registry = Registry::rotated();
    registry.state(schedule(3, 200), 110, &[2, 3]).unwrap();
    registry
        .state(Action::Cancel { key_id: id(3) }, 120, &[2])
        .unwrap();
    for (name, n) in [
        (1, 9),
        (3, 9),
        (9, 1),
        (9, 3),
        (9, LOG_KEY),
        (9, RECOVERY[0]),
    ] {
        let action = Action::Schedule {
            key: NewKey {
                key_id: id(name),
                ..new_key(n)
            },
            rotates_at: at(300),
        };
        assert_eq!(
            registry.state(action, 130, &[2, n]),
            Err(BrokenRule::Reused),
            "{name} {n}"
        );
    }
}

#[test]
fn only_a_retired_key_is_revoked() {
    let mut registry = pending();
    assert_eq!(
        registry.revoke(1, 1, 20, 1),
        Err(BrokenRule::WrongKey(id(1), "a retired key"))
    );
    for n in [2, 9] {
        assert_eq!(
            registry.revoke(n, 1, 20, 1),
            Err(BrokenRule::WrongKey(id(n), "a key that was ever active"))
        );
    }
}

#[test]
fn a_key_whose_window_has_ended_cannot_revoke() {
    let mut registry = Registry::rotated();
    registry.state(schedule(3, 200), 110, &[2, 3]).unwrap();
    assert_refused(registry.revoke(1, 1, 200, 2), "window had ended");
}

#[test]
fn a_second_revocation_only_moves_the_cut_off_back() {
    let mut registry = Registry::rotated();
    registry.revoke(1, 2, 110, 2).unwrap();
    assert_refused(registry.revoke(1, 3, 120, 2), "must move the cut-off back");
    assert_refused(registry.revoke(1, 2, 120, 2), "must move the cut-off back");
    registry.revoke(1, 1, 120, 2).unwrap();
    let key = registry.history.keys().by_id(id(1).as_str()).unwrap();
    assert_eq!((key.status, key.honoured()), (Status::Revoked, 0..1));
}

#[test]
fn a_cut_off_is_within_the_log_and_has_a_reason() {
    let mut registry = Registry::rotated();
    let good = registry.cutoff(1, 3);
    for (cutoff, reason) in [
        (
            Cutoff {
                log: Head {
                    size: 4,
                    ..good.log
                },
                ..good.clone()
            },
            "within the log",
        ),
        (
            Cutoff {
                log: Head {
                    size: 3,
                    root: Digest::of(""),
                },
                ..good.clone()
            },
            "within the log",
        ),
        (
            Cutoff {
                reason: String::new(),
                ..good.clone()
            },
            "1 to 500",
        ),
        (
            Cutoff {
                reason: "é".repeat(501),
                ..good.clone()
            },
            "1 to 500",
        ),
    ] {
        assert_refused(registry.state(Action::Revoke { cutoff }, 110, &[2]), reason);
    }
    assert_eq!(
        registry.state(Action::Revoke { cutoff: good }, 110, &[2]),
        Ok(())
    );
}
