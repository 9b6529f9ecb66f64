//! One suite for sealed keys and a token, and then what is particular to each. The harness has one
//! for the built daemon, with the key services too.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use cryptoki::{
    context::{CInitializeArgs, CInitializeFlags, Pkcs11},
    object::{Attribute, AttributeType, ObjectClass},
    session::{Session, UserType},
    types::AuthPin,
};
use pith_signer_core::public_key::PublicKey;
use pith_signer_harness::{Run, Sandbox, SoftHsm};
use pith_signer_secrets::private_key::{PrivateKey, Seed};

use super::{backend::form, error::Result, *};
use crate::{
    settings::{self, Settings},
    store::StoredKey,
};

/// Tells a test that it is in the process that was started for its token.
const MODULE: &str = "PITH_TEST_PKCS11_MODULE";

fn seal(source: fn(PathBuf) -> SealSource, secret: &str) -> Result<Seal, SetupError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, secret).unwrap();
    source(file.path().into()).read(&Settings::default())
}

fn under_key(byte: &str) -> Custody {
    Custody::under(seal(SealSource::KeyFile, &byte.repeat(32)))
}

fn under_passphrase(passphrase: &str) -> Custody {
    Custody::under(seal(SealSource::PassphraseFile, passphrase))
}

fn in_token(module: &Path, pin: &str) -> Custody {
    let pin_file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&pin_file, pin).unwrap();
    let mut settings = Settings::default();
    settings.pkcs11 = Some(settings::Pkcs11 {
        module: module.into(),
        token: SoftHsm::TOKEN.into(),
        pin_file: pin_file.path().into(),
    });
    Custody::new(seal(SealSource::KeyFile, &"11".repeat(32)), &settings).unwrap()
}

impl Custody {
    fn generate(&self) -> Result<StoredKey> {
        if !self.makes_keys_remotely() {
            return self.seal(&pith_signer_secrets::random::bytes());
        }
        let name = KeyName::random(&"registry.example".parse().unwrap());
        Ok(self.created(&self.create(&name, false)?)?.unwrap())
    }
}

/// Runs the calling test again in a process with a token of its own: SoftHSM finds its files by a
/// variable, and a module is set up once for a whole process.
fn with_token(test: impl FnOnce(&Path)) {
    if let Some(module) = env::var_os(MODULE) {
        return test(module.as_ref());
    }
    let mut sandbox = Sandbox::new();
    let hsm = SoftHsm::new(&mut sandbox);
    let this_test = std::thread::current();
    let mut again = Command::new(env::current_exe().unwrap());
    again
        .args(["--ignored", "--exact", this_test.name().unwrap()])
        .env("SOFTHSM2_CONF", &hsm.config)
        .env(MODULE, &hsm.module);
    Run::of(&mut again, b"").ok().says("1 passed");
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

/// Puts another key under a label, and returns it.
fn replace_key(module: &Path, label: &[u8]) -> PublicKey {
    let other = in_token(module, SoftHsm::PIN).generate().unwrap();
    inspect(module, |session| {
        let labelled = |label: &[u8]| {
            let wanted = [Attribute::Label(label.into())];
            session.find_objects(&wanted).unwrap()
        };
        for object in labelled(label) {
            session.destroy_object(object).unwrap();
        }
        for object in labelled(&other.wrapped[1..]) {
            let relabelled = [Attribute::Label(label.into())];
            session.update_attributes(object, &relabelled).unwrap();
        }
    });
    other.public
}

fn signs(custody: &Custody, key: &StoredKey) -> Result<bool> {
    let opened = custody.open(key)?;
    opened.check()?;
    let messages = [b"first".to_vec(), b"second".to_vec(), vec![7; 32]];
    let signatures = futures_executor::block_on(opened.sign_batch(messages.to_vec()))?;
    assert_eq!(signatures.len(), messages.len());
    let in_memory = opened.sign_in_memory(&messages[0]);
    assert_eq!(in_memory, is_sealed(key).then_some(signatures[0]));
    let mut pairs = messages.iter().zip(&signatures);
    Ok(pairs.all(|(message, signature)| key.public.verifies(message, signature)))
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, saying: &str) {
    let error = result.err().expect("it is refused");
    assert!(error.to_string().contains(saying), "{error}");
}

/// `start` gives the same custody each time, as a restart does.
fn keeps_its_promises(start: impl Fn() -> Custody) {
    let custody = start();
    let first = custody.generate().unwrap();
    let second = custody.generate().unwrap();
    assert_ne!(first.public, second.public);
    let seed = Seed::new([7; 32]);
    let imported = custody.seal(&seed).unwrap();
    assert_eq!(imported.public, PrivateKey::from_seed(&seed).public());
    assert!(is_sealed(&imported) && !imported.wrapped.windows(32).any(|window| window == *seed));
    assert_ne!(
        imported.wrapped,
        custody.seal(&seed).unwrap().wrapped,
        "a nonce is never used twice"
    );
    drop(custody);

    let custody = start();
    let elsewhere = under_key("22");
    for key in [&first, &second, &imported] {
        assert!(signs(&custody, key).unwrap());
        let other_seal = seal(SealSource::KeyFile, &"22".repeat(32)).unwrap();
        let resealed = custody.reseal(key, &other_seal).unwrap();
        let holder = if is_sealed(key) { &elsewhere } else { &custody };
        assert!(signs(holder, &resealed).unwrap());
        assert!(
            signs(&elsewhere, key).is_err(),
            "other custody cannot use it"
        );
    }

    let swapped = StoredKey {
        public: second.public,
        wrapped: first.wrapped.clone(),
    };
    let opened = custody.open(&swapped);
    assert!(
        opened
            .and_then(|key| key.sign_blocking(b"message"))
            .is_err()
    );
    custody.destroy(&swapped).unwrap();
    assert!(
        signs(&custody, &first).unwrap(),
        "only the key that is named is destroyed"
    );
    for length in 0..first.wrapped.len() {
        let mut cut_short = first.clone();
        cut_short.wrapped.truncate(length);
        assert!(signs(&custody, &cut_short).is_err());
    }

    for _ in 0..2 {
        custody.destroy(&first).unwrap();
    }
    // It is the store that destroys a sealed key.
    assert_eq!(signs(&custody, &first).is_ok(), is_sealed(&first));
    assert!(signs(&custody, &second).unwrap());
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
        assert!(signs(&under_passphrase(same), &key).unwrap());
    }
    for other in ["correct horse\n\n", "correct horse "] {
        assert_refused(under_passphrase(other).open(&key), "does not open");
    }
}

#[test]
fn a_seal_key_is_the_same_in_either_case_and_with_space_or_a_label() {
    let key = under_key("ab").generate().unwrap();
    let hex = "AB".repeat(32);
    for text in [format!(" {hex} \n"), format!("sha256:{hex}")] {
        let custody = Custody::under(seal(SealSource::KeyFile, &text));
        assert!(signs(&custody, &key).unwrap());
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
        // Otherwise a probe is due, and may find the label with no key at all.
        opened.check().unwrap();
        opened.sign_blocking(b"message").unwrap();
        let [form::IN_TOKEN, label @ ..] = &key.wrapped[..] else {
            panic!("the key is not in the token");
        };
        let public = replace_key(module, label);
        assert_refused(opened.sign_blocking(b"message"), "a different key");
        assert_refused(opened.check(), "a different key");
        custody.destroy(&key).unwrap();
        assert!(signs(&custody, &StoredKey { public, ..key }).unwrap());
    });
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_dropped_session_heals_within_the_call() {
    with_token(|module| {
        let custody = in_token(module, SoftHsm::PIN);
        let key = custody.generate().unwrap();
        Pkcs11::new(module).unwrap().finalize().unwrap();
        assert!(signs(&custody, &key).unwrap());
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
