//! Entries, bundles, tile paths, checkpoints, proofs and freshness notes: what is read is written back the same.
#![no_main]

use pith_signer_core::{
    freshness::Freshness,
    log::{Checkpoint, Entry, Proof, Tile, decode_hashes, encode_hashes},
};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(entry) = Entry::decode(bytes) {
        assert_eq!(entry.encode(), bytes);
        assert_eq!(entry.time.to_string().parse().ok(), Some(entry.time));
    }
    if let Ok(entries) = Entry::decode_bundle(bytes).collect::<Result<Vec<_>, _>>() {
        assert_eq!(Entry::encode_bundle(&entries), bytes);
    }
    assert_eq!(
        encode_hashes(&decode_hashes(bytes)),
        bytes[..bytes.len() / 32 * 32]
    );

    let Ok(text) = str::from_utf8(bytes) else {
        return;
    };
    if let Ok(tile) = text.parse::<Tile>() {
        assert_eq!(tile.to_string(), text);
        assert_eq!(tile.span().end - tile.span().start, tile.width);
        assert!(
            tile.kind
                .tile(tile.index, u64::MAX)
                .is_none_or(|widest| widest.length() <= tile.full().length())
        );
    }
    if let Ok(checkpoint) = text.parse::<Checkpoint>() {
        assert_eq!(checkpoint.to_string().parse(), Ok(checkpoint));
    }
    if let Ok(note) = text.parse::<Freshness>() {
        assert_eq!(note.to_string().parse(), Ok(note));
    }
    for proof in Proof::parse_all(text).unwrap_or_default() {
        assert!(!proof.leads_to_its_root() || proof.index < proof.checkpoint.head().size);
        assert_eq!(proof.to_string().parse(), Ok(proof));
    }
});
