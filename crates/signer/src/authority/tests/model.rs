//! Random operations, restarts, failed commits and clock steps, on two ledgers that share a store.

use std::collections::HashSet;

use pith_signer_core::history::Status;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::*;
use crate::{authority::changes::Revoke, refusal::Reason, store::testing::Fault};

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
    let (mut random, mut rig) = (
        StdRng::seed_from_u64(seed),
        if seed.is_multiple_of(2) {
            Rig::periodic()
        } else {
            Rig::new()
        },
    );
    let other = Setup {
        witness: rig.setup.witness.with_extension("other"),
        ..rig.setup.clone()
    };
    let mut replica = (
        Ledger::open(
            rig.location.open().unwrap().with_faults(&rig.fault),
            other.clone(),
        )
        .unwrap(),
        other,
    );
    let (mut newest_key, mut saved) = (0, rig.history());
    for step in 0..250 {
        let span = [MICROSECOND, HOUR / 2, HOUR, DAY, 10 * DAY][random.random_range(0..5)];
        let outcome = match random.random_range(0..20) {
            0..=5 => rig.sign().map(|key| {
                assert!(
                    std::mem::replace(&mut newest_key, key) <= key,
                    "seed {seed}, step {step}"
                )
            }),
            6..=8 => rig.ledger.tick(),
            9 => rig.rotate(When::In(span)).map(drop),
            10 => rig.rotate(When::Now).map(drop),
            11 => rig.ledger.commit(|draft| draft.call_off("test")).map(drop),
            12 => revoke(&mut rig, &mut random),
            disturbance => {
                disturb(&mut rig, &mut replica, disturbance, span, &mut random);
                Ok(())
            }
        };
        if let Err(refusal) = outcome {
            let expected = matches!(refusal.reason, Reason::ClockJumped | Reason::LeadTooShort)
                || (refusal.reason == Reason::ChangeRefused
                    && !refusal.message.contains("of the key history"))
                || refusal.message == "an injected fault";
            assert!(expected, "seed {seed}, step {step}: {refusal}");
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
    assert_eq!(
        rig.history()
            .keys()
            .iter()
            .filter(|key| key.status == Status::Active)
            .count(),
        1
    );
    rig.actions()
}

fn revoke(rig: &mut Rig, random: &mut StdRng) -> Result<(), Refusal> {
    let history = rig.history();
    let keys = history.keys().iter().as_slice();
    let since = rig
        .released
        .get(random.random_range(0..=2 * rig.released.len()))
        .map(|(_, entry)| entry.time);
    let request = Revoke {
        key: keys[random.random_range(0..keys.len())].id.to_string(),
        reason: "drill".into(),
        since,
        dry_run: false,
    };
    rig.ledger
        .commit(|draft| draft.revoke(request, "test"))
        .map(drop)
}

fn disturb(
    rig: &mut Rig,
    replica: &mut (Ledger, Setup),
    kind: u32,
    span: Duration,
    random: &mut StdRng,
) {
    match kind {
        13 | 14 => rig.clock.pass(span),
        15 => rig.clock.step_back(span),
        16 => rig.clock.step_forward(span),
        17 => rig.restart(),
        18 => {
            *rig.fault.lock() = Some(if random.random() {
                Fault::Lost
            } else {
                Fault::LandedButFailed
            })
        }
        _ => {
            std::mem::swap(&mut rig.ledger, &mut replica.0);
            std::mem::swap(&mut rig.setup, &mut replica.1);
        }
    }
}
