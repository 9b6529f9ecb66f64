//! Policies, requests to cosign, signature lines, witnesses' keys and lists of checkpoints.
#![no_main]

use pith_signer_core::{
    log::{Checkpoint, Head, KeyType, NoteKey, SignatureLine},
    voucher::{Page, write_page},
    witness::{AddCheckpoint, Quorum, WitnessPolicy},
};
use pith_signer_secrets::witness_key::WitnessKey;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A policy, and after a form feed a checkpoint to hold against it.
    let (policy, checkpoint) = text.split_once('\u{c}').unwrap_or((text, ""));
    if let Ok(policy) = policy.parse::<WitnessPolicy>() {
        assert!(policy.could_be_met_by(|_| true));
        assert_eq!(
            policy.could_be_met_by(|_| false),
            !policy.needs_cosignatures()
        );
        if let Ok(checkpoint) = checkpoint.parse::<Checkpoint>() {
            let is_timeless = policy.quorum_of(&checkpoint) == Quorum::Met(None);
            assert!(!is_timeless || !policy.needs_cosignatures());
        }
    }
    if let Ok(request) = text.parse::<AddCheckpoint>() {
        let head = request.checkpoint.head();
        let old = Head {
            size: request.old_size,
            ..head
        };
        assert!(!head.extends(old, &request.consistency) || old == head);
        assert_eq!(request.to_string().parse(), Ok(request));
    }
    if let Ok(line) = text.parse::<SignatureLine>() {
        assert_eq!(line.to_string(), text);
    }
    if let Ok(key) = NoteKey::parse(text, KeyType::Witness) {
        assert!(key.to_string().eq_ignore_ascii_case(text));
    }
    if let Ok(key) = WitnessKey::parse(text) {
        assert_eq!(key.public.public(), key.private.public());
    }
    if let Ok(page) = text.parse::<Page>() {
        assert_eq!(page.to_string(), text);
    }
    if let Ok(listed) = Page::Recent.read::<Checkpoint>(text) {
        assert_eq!(Page::Recent.read(&write_page(&listed)), Ok(listed));
    }
});
