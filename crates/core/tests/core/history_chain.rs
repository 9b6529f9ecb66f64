//! What ties statements together: their bytes, order, hashes and signatures.

use pith_signer_core::{
    digest::Digest,
    history::{Action, BrokenRule, History, SignedStatement, Statement},
    json::Canonical,
};
use pith_signer_fixtures::{
    Registry, at, create, endorse, fingerprint, id, just_before, key, schedule,
};

fn after_edit(edit: impl FnOnce(&mut Statement)) -> Result<(), BrokenRule> {
    let mut registry = Registry::new();
    let mut statement = registry.draft(schedule(2, 100), 10);
    edit(&mut statement);
    registry.push(endorse(statement, &[1, 2]))
}

#[test]
fn the_signed_bytes_are_a_label_and_canonical_json() {
    let registry = Registry::new();
    let statement = registry.draft(Action::Cancel { key_id: id(2) }, 1);
    let root = registry.head(1).root;
    let previous = registry.history.pin();
    let bytes = format!(
        "pith-signer/statement/v1\n{{\"action\":\"cancel\",\"key_id\":\"demo-v2-2027-01\",\
         \"log\":{{\"root\":\"{root}\",\"size\":1}},\"origin\":\"registry.example\",\"previous\":\"{previous}\",\
         \"sequence\":1,\"time\":\"2027-01-01T00:00:01.000000Z\",\"version\":1}}"
    );
    assert_eq!(
        (statement.hash(), statement.signed_bytes()),
        (Digest::of(&bytes), bytes.into_bytes())
    );
}

#[test]
fn a_well_signed_statement_must_still_continue_the_chain() {
    assert_eq!(after_edit(|_| {}), Ok(()));
    assert_eq!(after_edit(|s| s.version = 2), Err(BrokenRule::Version(2)));
    assert_eq!(after_edit(|s| s.sequence = 2), Err(BrokenRule::Dropped(2)));
    assert_eq!(after_edit(|s| s.previous = None), Err(BrokenRule::Chain));
    assert_eq!(
        after_edit(|s| s.previous = Some(Digest::of(""))),
        Err(BrokenRule::Chain)
    );
    assert_eq!(
        after_edit(|s| s.origin = "other.example".parse().unwrap()),
        Err(BrokenRule::Origin)
    );
    assert_eq!(
        after_edit(|s| s.time = just_before(at(0))),
        Err(BrokenRule::Backwards)
    );
    assert_eq!(after_edit(|s| s.log.size = 0), Err(BrokenRule::Backwards));
}

#[test]
fn create_comes_first_and_once() {
    let broken_rule = |statement, signer| {
        History::verify([endorse(statement, &[signer])])
            .unwrap_err()
            .broken_rule
    };
    let first = create(false, None);
    assert_eq!(
        History::verify([]).unwrap_err().broken_rule,
        BrokenRule::NoCreate
    );
    assert_eq!(
        broken_rule(
            Statement {
                action: schedule(1, 9),
                ..first.clone()
            },
            1
        ),
        BrokenRule::NoCreate
    );
    assert_eq!(
        broken_rule(first.clone(), 2),
        BrokenRule::StraySignature(fingerprint(2))
    );
    let nothing_before = BrokenRule::Rule("nothing comes before `create`");
    assert_eq!(
        broken_rule(
            Statement {
                previous: Some(Digest::of("")),
                ..first.clone()
            },
            1
        ),
        nothing_before
    );
    assert_eq!(
        broken_rule(
            Statement {
                log: Registry::new().head(1),
                ..first.clone()
            },
            1
        ),
        nothing_before
    );
    assert_eq!(
        after_edit(|s| s.action = first.action),
        Err(BrokenRule::Rule("`create` comes only once"))
    );
}

#[test]
fn a_statement_has_the_signatures_that_its_action_needs_and_no_others() {
    let mut registry = Registry::new();
    let mut scheduled = |signers| registry.state(schedule(2, 100), 10, signers);
    assert_eq!(scheduled(&[1]), Err(BrokenRule::Unsigned(fingerprint(2))));
    assert_eq!(scheduled(&[2]), Err(BrokenRule::Unsigned(fingerprint(1))));
    assert_eq!(
        scheduled(&[1, 1]),
        Err(BrokenRule::StraySignature(fingerprint(1)))
    );
    assert_eq!(
        scheduled(&[1, 2, 101]),
        Err(BrokenRule::StraySignature(fingerprint(101)))
    );
    assert_eq!(scheduled(&[2, 1]), Ok(()));

    let stray = |n| Err(BrokenRule::StraySignature(fingerprint(n)));
    assert_eq!(
        registry.state(Action::Cancel { key_id: id(2) }, 20, &[2]),
        stray(2)
    );
    assert_eq!(
        registry.state(Action::Activate { key_id: id(2) }, 100, &[1]),
        stray(1)
    );
    assert_eq!(
        registry.state(Action::Activate { key_id: id(2) }, 100, &[2]),
        Ok(())
    );
    assert_eq!(registry.state(schedule(3, 200), 110, &[1, 3]), stray(1));
    assert_eq!(registry.revoke(1, 1, 110, 1), stray(1));
}

#[test]
fn a_signature_over_the_bare_hash_authorises_nothing() {
    let mut registry = Registry::new();
    let mut signed = endorse(registry.draft(schedule(2, 100), 10), &[1, 2]);
    signed.signatures[0].signature_b64 = key(1).sign(&signed.statement.hash().0);
    assert_eq!(
        registry.push(signed),
        Err(BrokenRule::BareDigest(fingerprint(1)))
    );
}

#[test]
fn a_statement_is_read_only_in_its_one_spelling() {
    let signed = endorse(create(false, None), &[1]);
    let text = Canonical::of(&signed).into_string();
    let read = |from, to| SignedStatement::parse(&text.replacen(from, to, 1));
    assert_eq!(read(":", " :\n"), Ok(signed));
    assert_eq!(
        read("\"version\":1", "\"version\":2,\"new\":0"),
        Err(BrokenRule::Version(2))
    );
    assert!(matches!(
        read("create", "destroy"),
        Err(BrokenRule::Unreadable(_))
    ));
    for (from, to) in [
        ("\"version\"", "\"new\":0,\"version\""),
        ("\"size\"", "\"new\":0,\"size\""),
        ("\"previous\":null,", ""),
        (".000000Z", "Z"),
        ("\"root\":\"", "\"root\":\"sha256:"),
    ] {
        assert_eq!(read(from, to), Err(BrokenRule::Spelling), "{from}");
    }
}
