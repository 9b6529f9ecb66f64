//! Entries, tile paths, checkpoints and proofs, as bytes and text.

use data_encoding::BASE64;
use pith_signer_core::{
    digest::Digest,
    log::{Checkpoint, Entry, EntryKind, Proof, Tile, TileKind},
    public_key::{Fingerprint, Signature},
    time::Time,
};
use pith_signer_fixtures::{LOG_KEY, Registry, key};

fn entry() -> Entry {
    let time = Time::from_micros(0x0102).unwrap();
    let key = Fingerprint([3; 16]);
    let digest = Digest([4; 32]);
    let signature = Signature([5; 64]);
    Entry {
        kind: EntryKind::Event,
        time,
        key,
        digest,
        signature,
    }
}

#[test]
fn an_entry_is_version_kind_time_key_digest_and_signature() {
    let bytes = [
        &[1, 2, 0, 0, 0, 0, 0, 0, 1, 2][..],
        &[3; 16],
        &[4; 32],
        &[5; 64],
    ]
    .concat();
    assert_eq!(entry().encode()[..], bytes);
    assert_eq!(Entry::decode(&bytes), Ok(entry()));
}

#[test]
fn damage_to_a_bundle_of_entries_is_located() {
    let readable = |bytes: &[u8]| {
        Entry::decode_bundle(bytes)
            .map(|entry| entry.is_ok())
            .collect::<Vec<_>>()
    };
    let bundle = Entry::encode_bundle(&[entry(); 3]);
    for length_version_kind_or_time in 0..5 {
        let mut damaged = bundle.clone();
        damaged[124 + length_version_kind_or_time] = 0x7f;
        assert_eq!(readable(&damaged), [true, false, true]);
    }
    assert_eq!(readable(&bundle[..bundle.len() - 1]), [true, true, false]);
}

#[test]
fn a_tile_has_exactly_one_path() {
    for (path, kind, index, width) in [
        ("tile/entries/000", TileKind::Entries, 0, 256),
        (
            "tile/0/x001/000.p/255",
            TileKind::Hashes { level: 0 },
            1000,
            255,
        ),
        (
            "tile/2/x001/x234/067",
            TileKind::Hashes { level: 2 },
            1_234_067,
            256,
        ),
    ] {
        let tile = Tile { kind, index, width };
        assert_eq!((path.parse(), tile.to_string()), (Ok(tile), path.into()));
    }
    for path in [
        "0/0",
        "00/000",
        "64/000",
        "0/x000/001",
        "0/001/000",
        "0/+01",
        "0/000.p/0",
        "0/000.p/256",
        "0/../000",
    ] {
        assert!(format!("tile/{path}").parse::<Tile>().is_err(), "{path}");
    }
}

#[test]
fn a_checkpoint_is_signed_only_as_it_stands_and_by_the_log_key() {
    let registry = Registry::rotated();
    let origin = registry.history.origin();
    let text = registry.checkpoint(3, LOG_KEY).to_string();
    let signed = |text: &str, n| {
        text.parse::<Checkpoint>()
            .unwrap()
            .is_signed_by(origin, key(n).public())
    };
    let root = BASE64.encode(&registry.head(3).root.0);
    assert!(text.starts_with(&format!(
        "registry.example\n3\n{root}\n\n— registry.example "
    )));
    assert!(signed(&text, LOG_KEY));
    assert!(signed(
        &format!("{text}— witness.example AAAAAAAA\n"),
        LOG_KEY
    ));
    assert!(!signed(&text, 1));
    assert!(!signed(&text.replace("\n3\n", "\n4\n"), LOG_KEY));
    assert!(!signed(&text.replace("\n\n", "\nmore\n\n"), LOG_KEY));
}

#[test]
fn a_malformed_checkpoint_is_refused() {
    let text = Registry::rotated().checkpoint(3, LOG_KEY).to_string();
    for (from, to) in [
        ("\n3\n", "\n03\n"),
        ("\n3\n", "\n+3\n"),
        ("\n3\n", "\n"),
        ("\n\n", "\n"),
        ("—", "-"),
        (".", "\u{1b}"),
    ] {
        assert!(
            text.replace(from, to).parse::<Checkpoint>().is_err(),
            "{to}"
        );
    }
}

#[test]
fn proofs_survive_an_editor_and_being_joined() {
    let registry = Registry::rotated();
    let proofs = vec![registry.proof(0, 1), registry.proof(1, 3)];
    let text = format!("\n{}\n\n{}", proofs[0], proofs[1]).replace('\n', " \r\n");
    assert!(proofs.iter().all(Proof::leads_to_its_root));
    assert_eq!(Proof::parse_all(text.trim_end()), Ok(proofs));
    assert!(Proof::parse_all("").is_err());
}
