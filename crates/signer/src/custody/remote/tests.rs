//! The rules for every service, against one in memory that the test holds up and spoils.

use std::{
    num::NonZeroU32,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::{Duration, Instant},
};

use futures_executor::block_on;
use futures_util::{FutureExt, future::join_all};
use parking_lot::Mutex;
use pith_signer_core::public_key::{PublicKey, Signature};
use pith_signer_harness::eventually;
use pith_signer_secrets::private_key::PrivateKey;

use super::*;

struct InMemory {
    key: PrivateKey,
    capacity: Capacity,
    /// Any call but a probe waits while this is locked.
    gate: Mutex<()>,
    spoils_the_last: AtomicBool,
    /// The first byte of each message in each call, probes apart.
    calls: Mutex<Vec<Vec<u8>>>,
}

impl KeyService for InMemory {
    fn place(&self) -> String {
        "memory".into()
    }

    fn form(&self) -> u8 {
        0
    }

    fn capacity(&self) -> Capacity {
        self.capacity
    }

    fn create(&self, name: &str) -> Answer<String> {
        Ok(name.into())
    }

    fn list(&self) -> Answer<Vec<Listed>> {
        Ok(Vec::new())
    }

    fn public_key(&self, _: &str) -> Answer<PublicKey> {
        Ok(self.key.public())
    }

    fn sign(&self, _: &str, messages: &[&[u8]]) -> Answer<Vec<Signature>> {
        if !messages[0].starts_with(b"pith-signer/probe") {
            self.calls
                .lock()
                .push(messages.iter().map(|message| message[0]).collect());
            drop(self.gate.lock());
        }
        let mut signatures: Vec<_> = messages
            .iter()
            .map(|message| self.key.sign(message))
            .collect();
        if self.spoils_the_last.load(SeqCst) {
            signatures.last_mut().unwrap().0[0] ^= 1;
        }
        Ok(signatures)
    }

    fn destroy(&self, _: &str) -> Answer<()> {
        Ok(())
    }
}

const ONE_CALL_OF_FOUR: Capacity = Capacity {
    calls_at_once: 1,
    messages_in_a_call: 4,
    calls_a_second: None,
    message_bytes: 100,
    deadline: Duration::from_secs(60),
};

fn open(capacity: Capacity) -> (Arc<InMemory>, Arc<dyn SigningKey>) {
    let service = Arc::new(InMemory {
        key: PrivateKey::from_seed(&[1; 32]),
        capacity,
        gate: Mutex::default(),
        spoils_the_last: AtomicBool::default(),
        calls: Mutex::default(),
    });
    let remote = Remote::start(service.clone());
    let key = remote.open(&remote.stored("key").unwrap()).unwrap();
    (service, key)
}

/// Different messages that all start with `mark`.
fn batch(mark: u8, count: u8) -> Vec<Vec<u8>> {
    (0..count).map(|number| vec![mark, number]).collect()
}

#[test]
fn small_batches_share_a_call_a_large_one_takes_turns_and_an_abandoned_one_is_not_sent() {
    let (service, key) = open(ONE_CALL_OF_FOUR);
    let gate = service.gate.lock();
    let batches = [
        batch(0, 1),
        batch(1, 10),
        batch(2, 1),
        batch(3, 1),
        batch(4, 2),
    ];
    let mut pending = Vec::new();
    for messages in &batches {
        let mut signing = key.sign_batch(messages.clone());
        assert!((&mut signing).now_or_never().is_none());
        pending.push(signing);
        eventually("the first call is made", || service.calls.lock().len() == 1);
    }
    drop(pending.pop());
    drop(gate);

    for (messages, signatures) in batches.iter().zip(block_on(join_all(pending))) {
        let expected: Vec<_> = messages
            .iter()
            .map(|message| service.key.sign(message))
            .collect();
        assert_eq!(signatures.unwrap(), expected);
    }
    assert_eq!(
        *service.calls.lock(),
        [&[0][..], &[1; 4], &[2, 3, 1, 1], &[1; 4]]
    );
}

#[test]
fn one_false_signature_fails_its_batch_and_the_key_refuses_until_a_probe_passes() {
    let (service, key) = open(ONE_CALL_OF_FOUR);
    service.spoils_the_last.store(true, SeqCst);
    for _ in 0..3 {
        let error = block_on(key.sign_batch(batch(0, 4))).unwrap_err();
        assert!(error.to_string().contains("a different key"), "{error}");
    }
    assert!(service.calls.lock().len() <= 1);
    service.spoils_the_last.store(false, SeqCst);
    eventually("it has healed", || key.fault().is_none());
    block_on(key.sign_batch(batch(0, 4))).unwrap();
}

#[test]
fn a_call_that_never_returns_fails_those_behind_it_and_the_key_though_a_probe_would_pass() {
    let (service, key) = open(Capacity {
        deadline: Duration::from_millis(50),
        ..ONE_CALL_OF_FOUR
    });
    let gate = service.gate.lock();
    let batches = [0, 1].map(|mark| key.sign_batch(batch(mark, 4)));
    for answer in block_on(join_all(batches)) {
        assert!(answer.unwrap_err().to_string().contains("gave no answer"));
    }
    std::thread::sleep(Duration::from_millis(1500));
    assert!(key.fault().is_some());
    drop(gate);
    eventually("it has healed", || key.fault().is_none());
}

#[test]
fn a_message_that_is_too_long_is_no_fault_of_the_key() {
    let (_service, key) = open(ONE_CALL_OF_FOUR);
    assert!(
        key.sign_blocking(&[0; 101])
            .unwrap_err()
            .is_about_the_message()
    );
    key.sign_blocking(&[0; 100]).unwrap();
}

/// Only a least time is asserted, which no slow machine can miss.
#[test]
fn calls_keep_to_the_quota() {
    let (_service, key) = open(Capacity {
        calls_at_once: 8,
        messages_in_a_call: 1,
        calls_a_second: NonZeroU32::new(100),
        ..ONE_CALL_OF_FOUR
    });
    let started = Instant::now();
    block_on(key.sign_batch(batch(0, 21))).unwrap();
    assert!(started.elapsed() >= Duration::from_millis(200));
}
