//! Random operations, restarts, failed commits and clock steps, on two ledgers that share a store.

use std::{collections::HashSet, mem, time::Duration};

use pith_signer_core::history::Status;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::rig::*;
use crate::{
    ledger::{ChangeError, Ledger, LedgerError, Setup, error::Result, rollover::When},
    store::{StoreError, testing::Fault},
};

#[test]
fn whatever_happens_the_history_and_the_log_pass_the_verifier() {
    let mut reached = HashSet::new();
    for seed in 0..12 {
        reached.extend(run(seed));
    }
    assert_eq!(
        reached,
        HashSet::from(["create", "schedule", "cancel", "activate", "revoke"])
    );
}

fn run(seed: u64) -> Vec<&'static str> {
    let mut random = StdRng::seed_from_u64(seed);
    let mut rig = if seed.is_multiple_of(2) {
        Rig::periodic()
    } else {
        Rig::new()
    };
    let mut replica = rig.replica();
    let mut newest_key = 0;
    let mut saved = rig.history();
    for step in 0..250 {
        let span = [MICROSECOND, HOUR / 2, HOUR, DAY, 10 * DAY][random.random_range(0..5)];
        let outcome = match random.random_range(0..20) {
            0..=5 => rig.sign().map(|key| {
                assert!(key >= newest_key, "seed {seed}, step {step}");
                newest_key = key;
            }),
            6..=8 => rig.ledger.tick(),
            9 => rig.rotate(When::In(span)).map(drop),
            10 => rig.rotate(When::Now).map(drop),
            11 => rig.cancel(),
            12 => revoke(&mut rig, &mut random),
            disturbance => {
                disturb(&mut rig, &mut replica, disturbance, span, &mut random);
                Ok(())
            }
        };
        if let Err(error) = outcome {
            assert!(is_expected(&error), "seed {seed}, step {step}: {error}");
        }
        // The other ledger may be behind.
        if rig.history().next_sequence() >= saved.next_sequence() {
            saved.may_become(&rig.history()).unwrap();
            saved = rig.history();
        }
    }
    *rig.fault.lock() = None;
    rig.setup.accept_clock = true;
    rig.restart();
    rig.ledger.tick().unwrap();
    rig.sign().unwrap();
    rig.audit();
    rig.assert_swept();
    let history = rig.history();
    let statuses = history.keys().iter().map(|key| key.status);
    assert_eq!(
        statuses.filter(|&status| status == Status::Active).count(),
        1
    );
    rig.actions()
}

/// The ledger itself never drafts a statement that breaks the history's rules.
fn is_expected(error: &LedgerError) -> bool {
    use ChangeError::*;
    match error {
        LedgerError::Clock(_) | LedgerError::Store(StoreError::DiskFull) => true,
        LedgerError::Change(change) => matches!(
            change,
            NotInFuture { .. }
                | LeadTooShort { .. }
                | AlreadyPending { .. }
                | NonePending
                | NeverSigned { .. }
                | AlreadyRevoked { .. }
        ),
        _ => false,
    }
}

fn revoke(rig: &mut Rig, random: &mut StdRng) -> Result<()> {
    let history = rig.history();
    let keys = history.keys().iter().as_slice();
    let position = random.random_range(0..=2 * rig.released.len());
    let since = rig.released.get(position).map(|(_, entry)| entry.time);
    let key = &keys[random.random_range(0..keys.len())];
    rig.revoke(key.id.as_str(), since)
}

fn disturb(
    rig: &mut Rig,
    (other_ledger, other_setup): &mut (Ledger, Setup),
    kind: u32,
    span: Duration,
    random: &mut StdRng,
) {
    match kind {
        13 | 14 => rig.clock.pass(span),
        15 => rig.clock.step_back(span),
        16 => rig.clock.step_forward(span),
        17 => rig.restart(),
        18 if random.random() => *rig.fault.lock() = Some(Fault::Lost),
        18 => *rig.fault.lock() = Some(Fault::LandedButFailed),
        _ => {
            mem::swap(&mut rig.ledger, other_ledger);
            mem::swap(&mut rig.setup, other_setup);
        }
    }
}
