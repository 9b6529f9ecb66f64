//! One suite for every kind of custody, and then what is particular to each.

use std::{env, fs, path::Path, process::Command};

use cryptoki::{
    context::{CInitializeArgs, CInitializeFlags, Pkcs11},
    object::{Attribute, AttributeType, ObjectClass},
    session::{Session, UserType},
    types::AuthPin,
};
use pith_signer_harness::{Run, Sandbox, SoftHsm};

use super::*;
use crate::settings;

/// Tells a test that it is in the process that was started for its token.
const MODULE: &str = "PITH_TEST_PKCS11_MODULE";

fn seal(
    source: fn(std::path::PathBuf) -> SealSource,
    secret: &str,
) -> pith_signer_terminal::Result<Seal> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, secret).unwrap();
    source(file.path().into()).read()
}

fn under_key(byte: &str) -> Custody {
    Custody::new(seal(SealSource::KeyFile, &byte.repeat(32)), None)
}

fn under_passphrase(passphrase: &str) -> Custody {
    Custody::new(seal(SealSource::PassphraseFile, passphrase), None)
}

fn in_token(module: &Path, pin: &str) -> Custody {
    let pin_file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&pin_file, pin).unwrap();
    let settings = settings::Pkcs11 {
        module: module.into(),
        token: SoftHsm::TOKEN.into(),
        pin_file: pin_file.path().into(),
    };
    Custody::new(
        seal(SealSource::KeyFile, &"11".repeat(32)),
        Some(Token::new(&settings).unwrap()),
    )
}

/// Runs the calling test again in a process with a token of its own: SoftHSM finds its files by a
/// variable, and a module is set up once for a whole process.
fn with_token(test: impl FnOnce(&Path)) {
    if let Some(module) = env::var_os(MODULE) {
        return test(module.as_ref());
    }
    let mut sandbox = Sandbox::new();
    let hsm = SoftHsm::new(&mut sandbox);
    let mut again = Command::new(env::current_exe().unwrap());
    again.args([
        "--ignored",
        "--exact",
        std::thread::current().name().unwrap(),
    ]);
    Run::of(
        again
            .env("SOFTHSM2_CONF", &hsm.config)
            .env(MODULE, &hsm.module),
        b"",
    )
    .ok()
    .says("1 passed");
}

/// Looks into the token as its administrator would.
fn inspect<T>(module: &Path, work: impl FnOnce(&Session) -> T) -> T {
    let module = Pkcs11::new(module).unwrap();
    // Custody may have left the module set up, and its user logged in.
    let _ = module.initialize(CInitializeArgs::new(CInitializeFlags::OS_LOCKING_OK));
    let session = module
        .open_rw_session(module.get_slots_with_initialized_token().unwrap()[0])
        .unwrap();
    let _ = session.login(UserType::User, Some(&AuthPin::from(SoftHsm::PIN)));
    work(&session)
}

fn signs(custody: &Custody, key: &StoredKey) -> Result<bool> {
    let opened = custody.open(key)?;
    opened.check()?;
    Ok(key.public.verifies(b"message", &opened.sign(b"message")?))
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, saying: &str) {
    let refusal = result.err().expect("it is refused");
    assert!(
        refusal.reason.stops_signing() && refusal.message.contains(saying),
        "{refusal}"
    );
}

/// `start` gives the same custody each time, as a restart does.
fn keeps_its_promises(start: impl Fn() -> Custody) {
    let custody = start();
    let (first, second) = (custody.generate().unwrap(), custody.generate().unwrap());
    assert_ne!(first.public, second.public);
    let seed = Seed::new([7; 32]);
    let imported = custody.import(&seed).unwrap();
    assert_eq!(imported.public, PrivateKey::from_seed(&seed).public());
    assert!(is_sealed(&imported) && !imported.wrapped.windows(32).any(|window| window == *seed));
    assert_ne!(
        imported.wrapped,
        custody.import(&seed).unwrap().wrapped,
        "a nonce is never used twice"
    );
    drop(custody);

    let (custody, elsewhere) = (start(), under_key("22"));
    for key in [&first, &second, &imported] {
        assert_eq!(signs(&custody, key), Ok(true));
        let resealed = custody.reseal(key, elsewhere.seal().unwrap()).unwrap();
        assert_eq!(
            signs(
                if is_sealed(key) { &elsewhere } else { &custody },
                &resealed
            ),
            Ok(true)
        );
        assert!(
            signs(&elsewhere, key).is_err(),
            "other custody cannot use it"
        );
    }

    let swapped = StoredKey {
        public: second.public,
        wrapped: first.wrapped.clone(),
    };
    assert!(
        custody
            .open(&swapped)
            .and_then(|key| key.sign(b"message"))
            .is_err()
    );
    custody.destroy(&swapped).unwrap();
    assert_eq!(
        signs(&custody, &first),
        Ok(true),
        "only the key that is named is destroyed"
    );
    for length in 0..first.wrapped.len() {
        assert!(
            signs(
                &custody,
                &StoredKey {
                    wrapped: first.wrapped[..length].into(),
                    ..first
                }
            )
            .is_err()
        );
    }

    for _ in 0..2 {
        custody.destroy(&first).unwrap();
    }
    // It is the store that destroys a sealed key.
    assert_eq!(signs(&custody, &first).is_ok(), is_sealed(&first));
    assert_eq!(signs(&custody, &second), Ok(true));
}

#[test]
fn a_seal_key_keeps_the_promises_of_custody() {
    keeps_its_promises(|| under_key("11"));
}

#[test]
fn a_passphrase_keeps_the_promises_of_custody() {
    keeps_its_promises(|| under_passphrase("correct horse"));
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_token_keeps_the_promises_of_custody() {
    with_token(|module| keeps_its_promises(|| in_token(module, SoftHsm::PIN)));
}

#[test]
fn every_byte_of_a_sealed_key_is_authenticated() {
    let custody = under_key("11");
    let key = custody.generate().unwrap();
    for position in 0..key.wrapped.len() {
        let mut changed = key.clone();
        changed.wrapped[position] ^= 0x80;
        assert!(custody.open(&changed).is_err(), "byte {position}");
    }
}

#[test]
fn one_trailing_newline_is_no_part_of_a_passphrase() {
    let key = under_passphrase("correct horse").generate().unwrap();
    for same in ["correct horse\n", "correct horse\r\n"] {
        assert_eq!(signs(&under_passphrase(same), &key), Ok(true));
    }
    for other in ["correct horse\n\n", "correct horse "] {
        assert_refused(under_passphrase(other).open(&key), "does not open");
    }
}

#[test]
fn an_empty_secret_or_a_passphrase_given_as_a_key_is_refused() {
    for empty in ["", "\n", " \r\n"] {
        assert_refused(under_passphrase(empty).generate(), "is empty");
    }
    assert_refused(under_key("no").generate(), "not 64 hex characters");
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_key_is_made_in_the_token_cannot_leave_it_and_is_destroyed_there() {
    with_token(|module| {
        use Attribute::*;
        let key = in_token(module, SoftHsm::PIN).generate().unwrap();
        inspect(module, |session| {
            let private = session
                .find_objects(&[Class(ObjectClass::PRIVATE_KEY)])
                .unwrap()[0];
            let expected = [Local(true), AlwaysSensitive(true), NeverExtractable(true)];
            let types = expected.each_ref().map(Attribute::attribute_type);
            assert_eq!(session.get_attributes(private, &types).unwrap(), expected);
            assert_eq!(
                session
                    .get_attributes(private, &[AttributeType::Value])
                    .unwrap(),
                []
            );
            assert!(
                session
                    .update_attributes(private, &[Extractable(true)])
                    .is_err()
            );
        });
        in_token(module, SoftHsm::PIN).destroy(&key).unwrap();
        assert_eq!(
            inspect(module, |session| session.find_objects(&[]).unwrap()),
            []
        );
    });
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_different_key_under_the_label_is_refused_and_left_alone() {
    with_token(|module| {
        let custody = in_token(module, SoftHsm::PIN);
        let key = custody.generate().unwrap();
        let opened = custody.open(&key).unwrap();
        opened.sign(b"message").unwrap();
        let public = custody
            .token()
            .unwrap()
            .generate(label(&key).unwrap())
            .unwrap();
        assert_refused(opened.sign(b"message"), "a different key");
        assert_refused(opened.check(), "a different key");
        custody.destroy(&key).unwrap();
        assert_eq!(signs(&custody, &StoredKey { public, ..key }), Ok(true));
    });
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_dropped_session_heals_within_the_call() {
    with_token(|module| {
        let custody = in_token(module, SoftHsm::PIN);
        let key = custody.generate().unwrap();
        Pkcs11::new(module).unwrap().finalize().unwrap();
        assert_eq!(signs(&custody, &key), Ok(true));
    });
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_wrong_pin_is_not_tried_again() {
    with_token(|module| {
        let custody = in_token(module, "another-pin");
        assert_refused(custody.generate(), "refused the PIN");
        // A second try would now succeed.
        inspect(module, |session| {
            session
                .set_pin(&SoftHsm::PIN.into(), &"another-pin".into())
                .unwrap()
        });
        assert_refused(custody.generate(), "refused the PIN");
        in_token(module, "another-pin").generate().unwrap();
    });
}
