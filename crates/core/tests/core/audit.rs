//! Each finding of an audit, from a log that has just that fault.

use pith_signer_core::{
    history::Action,
    log::{EntryKind, Head, Tree},
    log_rules::{Auditor, Finding, check_signature},
    time::Time,
};
use pith_signer_fixtures::{Registry, at, create, id, just_before, recover, schedule};

fn audit_to(registry: &Registry, head: Head) -> Result<(), Finding> {
    let mut auditor = Auditor::new(&registry.history, Tree::default(), Time::EPOCH);
    for (entry, index) in registry.entries.iter().zip(0..) {
        check_signature(&registry.history, index, entry)?;
        auditor.push(entry, drop)?;
    }
    auditor.finish(head)
}

fn audit(registry: &Registry) -> Result<(), Finding> {
    audit_to(registry, registry.head(registry.size()))
}

#[test]
fn an_honest_log_with_every_action_passes() {
    let mut registry = Registry::from(create(true, Registry::new().history.recovery().cloned()));
    registry.issue(1, "adopted", at(1));
    registry.entries[1].kind = EntryKind::Adopted;
    registry.state(schedule(2, 100), 10, &[1, 2]).unwrap();
    registry.issue(1, "last", just_before(at(100)));
    registry
        .state(Action::Activate { key_id: id(2) }, 100, &[2])
        .unwrap();
    registry.issue(2, "first", at(100));
    registry.state(schedule(3, 200), 110, &[2, 3]).unwrap();
    registry.revoke(1, 2, 120, 2).unwrap();
    registry
        .state(Action::Cancel { key_id: id(3) }, 300, &[2])
        .unwrap();
    registry.issue(2, "after the cancellation", at(300));
    registry
        .state(recover(5, vec![registry.cutoff(2, 0)]), 400, &[5, 101, 102])
        .unwrap();
    registry.issue(5, "recovered", at(400));
    assert_eq!(audit(&registry), Ok(()));
}

#[test]
fn a_bad_entry_is_found_with_its_index() {
    let after = |n, time, edit: fn(&mut Registry)| {
        let mut registry = Registry::rotated();
        registry.issue(n, "a", time);
        edit(&mut registry);
        audit(&registry)
    };
    assert_eq!(
        after(2, at(100), |r| r.entries[3].digest.0[0] ^= 1),
        Err(Finding::BadSignature(3))
    );
    assert_eq!(
        after(2, just_before(at(100)), |_| {}),
        Err(Finding::Backwards(3))
    );
    assert_eq!(
        after(1, at(100), |_| {}),
        Err(Finding::OutsideRun(3, id(2)))
    );
    assert_eq!(
        after(2, at(100), |r| r.entries[3].kind = EntryKind::Adopted),
        Err(Finding::NotImported(3, id(2)))
    );
    assert_eq!(
        after(2, at(100), |r| r.entries[2].signature.0[0] ^= 1),
        Err(Finding::NotTheStatement(2, 2))
    );
}

#[test]
fn signing_when_a_rollover_is_due_is_found_even_if_it_is_cancelled_later() {
    let mut registry = Registry::new();
    registry.state(schedule(2, 100), 10, &[1, 2]).unwrap();
    registry.issue(1, "late", at(100));
    assert_eq!(audit(&registry), Err(Finding::OutsideWindow(2, id(1))));
    registry
        .state(Action::Cancel { key_id: id(2) }, 110, &[1])
        .unwrap();
    assert_eq!(audit(&registry), Err(Finding::OutsideWindow(2, id(1))));
}

#[test]
fn a_statement_that_the_key_document_withholds_is_found() {
    let registry = Registry {
        history: Registry::new().history,
        ..Registry::rotated()
    };
    assert_eq!(audit(&registry), Err(Finding::Withheld(1)));
}

#[test]
fn an_entry_replaced_before_a_statement_is_found_by_its_root() {
    let mut registry = Registry::new();
    registry.issue(1, "a", at(5));
    registry.rotate(1, 2, 100);
    registry.entries[1].time = at(6);
    assert_eq!(
        audit(&registry),
        Err(Finding::Root {
            sequence: 1,
            size: 2
        })
    );
}

#[test]
fn a_cut_off_with_a_false_root_is_found_by_a_resumed_audit_too() {
    let mut registry = Registry::rotated();
    let mut tree = Tree::default();
    registry
        .entries
        .iter()
        .for_each(|entry| tree.push(entry.leaf_hash(), drop));
    let mut cutoff = registry.cutoff(1, 2);
    cutoff.log.root.0[0] ^= 1;
    registry
        .state(Action::Revoke { cutoff }, 110, &[2])
        .unwrap();
    let finding = Err(Finding::Root {
        sequence: 3,
        size: 2,
    });
    assert_eq!(audit(&registry), finding);
    let resumed = Auditor::new(&registry.history, tree, at(100));
    assert_eq!(resumed.earlier_marks(3), [2]);
    assert_eq!(resumed.check_head(registry.head(2)), finding);
}

#[test]
fn a_truncated_log_and_a_checkpoint_of_another_log_are_found() {
    let mut registry = Registry::rotated();
    assert_eq!(
        audit_to(
            &registry,
            Head {
                size: 3,
                ..registry.head(2)
            }
        ),
        Err(Finding::Checkpoint(3))
    );
    registry.entries.pop();
    assert_eq!(
        audit(&registry),
        Err(Finding::Truncated {
            size: 2,
            sequence: 2,
            index: 2
        })
    );
}
