//! The checker rejects evidence that has been doctored.

use pith_signer_core::{
    digest::Digest,
    log::{Entry, EntryKind},
    public_key::{Fingerprint, Signature},
    time::Time,
};

use crate::checker::{Acknowledged, Evidence, FinalLog, Finding, Finding::*, Key};

fn at(micros: i64) -> Time {
    Time::from_micros(micros).unwrap()
}

/// Six entries, ten microseconds apart: three by each of two keys.
fn sound_log() -> FinalLog {
    let key = |number: u8| Key {
        id: format!("key-{number}"),
        fingerprint: Fingerprint([number; 16]),
        from: at(30 * i64::from(number)),
        until: at(30 * i64::from(number + 1)),
    };
    let entry = |index: u8| Entry {
        kind: EntryKind::Receipt,
        time: at(10 * i64::from(index)),
        key: key(index / 3).fingerprint,
        digest: Digest::of([index]),
        signature: Signature([index; 64]),
    };
    let statements = vec![(Digest::of("create"), "create")];
    FinalLog {
        entries: (0..6).map(entry).collect(),
        keys: vec![key(0), key(1)],
        statements,
    }
}

fn findings(doctor: impl FnOnce(&mut Evidence, &mut FinalLog)) -> Vec<Finding> {
    let mut log = sound_log();
    let given = |(entry, index): (&Entry, u64)| Acknowledged {
        index,
        digest: entry.digest,
        signature: entry.signature,
        key_id: format!("key-{}", index / 3),
        time: entry.time,
    };
    let mut evidence = Evidence {
        signatures: log.entries.iter().zip(0..).map(given).collect(),
        checkpoints: log.heads(),
        pins: vec![Digest::of("create")],
        failed_calls: 0,
    };
    doctor(&mut evidence, &mut log);
    evidence
        .contradictions()
        .into_iter()
        .chain(evidence.against(&log))
        .collect()
}

/// With no evidence, so that only the log's own order is at issue.
fn findings_in_log(doctor: impl FnOnce(&mut [Entry])) -> Vec<Finding> {
    let mut log = sound_log();
    doctor(&mut log.entries);
    Evidence::default().against(&log)
}

#[test]
fn sound_evidence_has_no_finding() {
    assert_eq!(findings(|_, _| {}), []);
}

#[test]
fn a_log_that_lost_its_last_entry_is_found() {
    assert_eq!(
        findings(|_, log| log.entries.truncate(5)),
        [SignatureLost(5), NotAPrefix(6)]
    );
}

#[test]
fn a_signature_that_differs_from_its_entry_in_any_part_is_found() {
    let changes: [fn(&mut Acknowledged); 5] = [
        |given| given.digest = Digest::of("other"),
        |given| given.signature.0[63] ^= 1,
        |given| given.key_id = "key-1".into(),
        |given| given.key_id = "unknown".into(),
        |given| given.time = given.time.next(),
    ];
    for change in changes {
        assert_eq!(
            findings(|evidence, _| change(&mut evidence.signatures[2])),
            [SignatureLost(2)]
        );
    }
}

#[test]
fn an_index_that_was_given_twice_is_found() {
    let found = findings(|evidence, _| evidence.signatures[1].index = 0);
    assert_eq!(found, [IndexGivenTwice(0), SignatureLost(0)]);
}

#[test]
fn a_forked_checkpoint_is_found() {
    let found = findings(|evidence, _| evidence.checkpoints[4].size = 3);
    assert_eq!(found, [CheckpointsConflict(3), NotAPrefix(3)]);
}

#[test]
fn a_key_change_that_was_undone_is_found() {
    assert_eq!(
        findings(|_, log| log.statements.clear()),
        [ChangeLost(Digest::of("create"))]
    );
}

#[test]
fn a_retired_key_that_signs_again_is_found() {
    assert_eq!(
        findings_in_log(|entries| entries[4].key = entries[0].key),
        [OutsideRun(4)]
    );
}

#[test]
fn a_signature_on_the_wrong_side_of_a_rollover_is_found() {
    assert_eq!(
        findings_in_log(|entries| entries[2].time = at(30)),
        [OutsideWindow(2)]
    );
    assert_eq!(
        findings_in_log(|entries| entries[3].time = at(29)),
        [OutsideWindow(3)]
    );
}

#[test]
fn time_that_runs_backwards_is_found() {
    assert_eq!(
        findings_in_log(|entries| entries[2].time = at(9)),
        [Backwards(2)]
    );
}

#[test]
fn an_entry_that_is_dated_ahead_is_found() {
    assert_eq!(sound_log().dated_after(at(50)), []);
    assert_eq!(sound_log().dated_after(at(49)), [DatedAhead(5)]);
}
