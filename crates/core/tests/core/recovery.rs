//! Recovery keys, and when a saved history may be replaced.

use pith_signer_core::history::{Action, BrokenRule, History, Replacement, Status};
use pith_signer_fixtures::{
    LOG_KEY, RECOVERY, Registry, at, create, endorse, fingerprint, id, key, new_key, recover,
    recovery_keys, schedule,
};

use crate::signing::assert_refused;

fn recovered(mut registry: Registry, n: u8) -> Registry {
    registry
        .state(recover(n, vec![]), 1000, &[n, 101, 102])
        .unwrap();
    registry
}

#[test]
fn recover_needs_the_new_key_and_two_distinct_recovery_keys() {
    let signed_by = |signers| Registry::new().state(recover(5, vec![]), 10, signers);
    assert_eq!(
        signed_by(&[5, 101]),
        Err(BrokenRule::Threshold {
            signed: 1,
            needed: 2
        })
    );
    assert_eq!(
        signed_by(&[5, 101, 101]),
        Err(BrokenRule::StraySignature(fingerprint(101)))
    );
    assert_eq!(
        signed_by(&[5, 101, 1]),
        Err(BrokenRule::StraySignature(fingerprint(1)))
    );
    assert_eq!(
        signed_by(&[101, 102]),
        Err(BrokenRule::Unsigned(fingerprint(5)))
    );
    assert_eq!(signed_by(&[103, 5, 101]), Ok(()));
    assert_eq!(signed_by(&[5, 101, 102, 103]), Ok(()));
}

#[test]
fn a_set_of_recovery_keys_is_sound_and_has_no_other_role() {
    let created = |threshold, keys: &[u8]| {
        History::verify([endorse(create(false, recovery_keys(threshold, keys)), &[1])])
            .map_err(|e| e.broken_rule)
    };
    for (threshold, keys) in [
        (0, &RECOVERY[..]),
        (4, &RECOVERY),
        (0, &[]),
        (1, &Vec::from_iter(101..118)),
    ] {
        assert_refused(created(threshold, keys), "1 to 16 recovery keys");
    }
    for keys in [[101, 101], [101, 1], [101, LOG_KEY]] {
        assert_eq!(created(2, &keys).unwrap_err(), BrokenRule::Reused);
    }
}

#[test]
fn recover_has_its_own_rules() {
    let mut without = Registry::from(create(false, None));
    assert_refused(
        without.state(recover(5, vec![]), 10, &[5]),
        "no recovery keys",
    );
    let mut registry = Registry::rotated();
    assert_refused(
        registry.state(recover(5, vec![]), 100, &[5, 101, 102]),
        "must be later",
    );
    assert_eq!(
        registry.state(recover(1, vec![]), 110, &[1, 101, 102]),
        Err(BrokenRule::Reused)
    );
    let twice = vec![registry.cutoff(1, 1), registry.cutoff(1, 2)];
    assert_refused(
        registry.state(recover(5, twice), 110, &[5, 101, 102]),
        "two cut-offs",
    );
}

#[test]
fn recover_retires_the_active_key_cancels_the_next_and_may_loosen_a_cut_off() {
    let mut registry = Registry::rotated();
    registry.revoke(1, 0, 110, 2).unwrap();
    registry.state(schedule(3, 900), 120, &[2, 3]).unwrap();
    registry
        .state(recover(5, vec![registry.cutoff(1, 2)]), 130, &[5, 101, 102])
        .unwrap();
    let keys = registry.history.keys().iter().as_slice();
    let statuses: Vec<_> = keys.iter().map(|key| key.status).collect();
    assert_eq!(
        statuses,
        [
            Status::Revoked,
            Status::Retired,
            Status::Cancelled,
            Status::Active
        ]
    );
    assert_eq!(keys[0].honoured(), 0..2);
    assert_eq!(
        (keys[1].rotates_at, keys[3].activates_at),
        (Some(at(130)), Some(at(130)))
    );
}

#[test]
fn new_recovery_keys_have_a_say_only_after_the_old_ones_name_them() {
    let mut registry = Registry::new();
    let log_key_b64 = Some(key(99).public());
    let recovery = recovery_keys(1, &[103, 104]);
    let action = Action::Recover {
        key: new_key(5),
        cutoffs: vec![],
        log_key_b64,
        recovery,
    };
    assert_eq!(
        registry.state(action.clone(), 10, &[5, 104]),
        Err(BrokenRule::StraySignature(fingerprint(104)))
    );
    registry.state(action, 10, &[5, 101, 102]).unwrap();
    assert_eq!(registry.history.log_key(), key(99).public());
    assert_eq!(
        registry.state(recover(6, vec![]), 20, &[6, 101]),
        Err(BrokenRule::StraySignature(fingerprint(101)))
    );
    assert_eq!(registry.state(recover(6, vec![]), 20, &[6, 104]), Ok(()));
    assert_eq!(registry.history.active().id, id(6));
}

#[test]
fn a_saved_history_is_replaced_only_by_one_that_extends_it() {
    let first = Registry::new();
    let saved = Registry::rotated();
    let mut fork = first.clone();
    fork.rotate(1, 3, 100);
    fork.rotate(3, 4, 200);
    assert_eq!(first.history.may_become(&saved.history), Ok(()));
    assert_eq!(saved.history.may_become(&saved.history), Ok(()));
    assert_eq!(
        saved.history.may_become(&first.history),
        Err(Replacement::Older {
            saved: 3,
            offered: 1
        })
    );
    assert_eq!(
        saved.history.may_become(&fork.history),
        Err(Replacement::Fork { at: 1 })
    );
}

#[test]
fn a_fork_wins_only_if_it_alone_holds_a_recover() {
    let hijacked = Registry::rotated();
    let rescued = recovered(Registry::new(), 5);
    let fork = Err(Replacement::Fork { at: 1 });
    assert_eq!(hijacked.history.may_become(&rescued.history), Ok(()));
    assert_eq!(
        rescued.history.may_become(&hijacked.history),
        Err(Replacement::Older {
            saved: 2,
            offered: 3
        })
    );
    assert_eq!(
        rescued.history.may_become(&recovered(hijacked, 6).history),
        fork
    );
}

#[test]
fn a_recover_that_both_sides_share_excuses_no_fork() {
    let mut saved = recovered(Registry::new(), 5);
    let mut offered = saved.clone();
    saved.rotate(5, 6, 2000);
    offered.rotate(5, 7, 2000);
    assert_eq!(
        saved.history.may_become(&offered.history),
        Err(Replacement::Fork { at: 2 })
    );
}

#[test]
fn a_recover_under_another_create_excuses_nothing() {
    let other = recovered(
        Registry::from(create(false, recovery_keys(1, &RECOVERY))),
        5,
    );
    assert_eq!(
        Registry::new().history.may_become(&other.history),
        Err(Replacement::Unrelated)
    );
}
