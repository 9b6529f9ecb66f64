//! No private key is written anywhere, and a destroyed one is gone even in its sealed form.

use std::{collections::HashSet, fs};

use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::NO_PAD},
    prelude::BASE64_STANDARD,
};
use data_encoding::{BASE32_NOPAD, HEXLOWER, HEXLOWER_PERMISSIVE};
use pith_signer_core::digest::Digest;
use pith_signer_harness::eventually;
use pith_signer_secrets::private_key::{self, PrivateKey};

use crate::registry::{INIT, METRICS, Registry, files_in};

/// Takes a backup, and returns the public keys and sealed private keys in it.
fn stored_keys(registry: &Registry, backup: &str) -> Vec<(Vec<u8>, Vec<u8>)> {
    registry.run(&format!("signerd backup {backup}")).ok();
    let store = rusqlite::Connection::open(registry.path(backup)).unwrap();
    let mut query = store
        .prepare("SELECT public_key, wrapped FROM private_keys")
        .unwrap();
    query
        .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

fn data_folder(registry: &Registry) -> Vec<u8> {
    files_in(registry.path("signer-data"))
        .iter()
        .flat_map(|path| fs::read(path).unwrap())
        .collect()
}

/// The bytes as they are, and every run in them that decodes from hex, base32, base64 or a list of numbers.
fn decodings(bytes: &[u8]) -> Vec<Vec<u8>> {
    let mut found = vec![bytes.to_vec()];
    for (encoding, block) in [(HEXLOWER_PERMISSIVE, 2), (BASE32_NOPAD, 8)] {
        let mut specification = encoding.specification();
        specification.check_trailing_bits = false;
        let symbols = specification.symbols.clone() + &specification.translate.from;
        let lenient = specification.encoding().unwrap();
        let decode = |run: &[u8]| lenient.decode(run).ok();
        found.extend(decoded_runs(bytes, &symbols, block, decode));
    }
    for alphabet in [alphabet::STANDARD, alphabet::URL_SAFE] {
        let lenient = GeneralPurpose::new(&alphabet, NO_PAD.with_decode_allow_trailing_bits(true));
        let decode = |run: &[u8]| lenient.decode(run).ok();
        found.extend(decoded_runs(bytes, alphabet.as_str(), 4, decode));
    }
    let words = bytes
        .split(|byte| !byte.is_ascii_digit())
        .filter(|word| !word.is_empty());
    found.push(
        words
            .filter_map(|word| str::from_utf8(word).unwrap().parse::<u8>().ok())
            .collect(),
    );
    found
}

/// Every run of these symbols that could hold a key, decoded from each offset within a block.
fn decoded_runs(
    bytes: &[u8],
    symbols: &str,
    block: usize,
    decode: impl Fn(&[u8]) -> Option<Vec<u8>>,
) -> Vec<Vec<u8>> {
    let mut is_symbol = [false; 256];
    for symbol in symbols.bytes() {
        is_symbol[usize::from(symbol)] = true;
    }
    let runs: HashSet<_> = bytes
        .split(|&byte| !is_symbol[usize::from(byte)])
        .filter(|run| run.len() >= 43)
        .collect();
    let mut decoded = Vec::new();
    for run in runs {
        for skip in 0..block {
            decoded.extend((0..3).find_map(|cut| decode(&run[skip..run.len() - cut])));
        }
    }
    decoded
}

/// Tries every 32 bytes as a seed, so it also finds keys that the daemon made and never showed.
fn holds_a_seed_of(public_keys: &[Vec<u8>], bytes: &[u8]) -> bool {
    let decodings = decodings(bytes);
    let looks_random =
        |window: &&[u8]| !window.is_ascii() && window.iter().filter(|byte| **byte == 0).count() < 8;
    let seeds: HashSet<_> = decodings
        .iter()
        .flat_map(|bytes| bytes.windows(32))
        .filter(looks_random)
        .collect();
    seeds.into_iter().any(|seed| {
        let public = PrivateKey::from_seed(seed.try_into().unwrap()).public();
        public_keys.iter().any(|wanted| wanted == public.bytes())
    })
}

#[test]
fn no_private_key_is_in_the_data_folder_a_backup_the_logs_or_the_metrics() {
    let registry = Registry::unborn(METRICS);
    let seed = Digest::of("a seed for this test").0;
    let pem = private_key::pem(&seed.into());
    let init = registry
        .run_with_input(
            &format!("{INIT} --import-key - --key-id pith-v1-2026-05"),
            &*pem,
        )
        .ok();
    let daemon = registry.serve();
    registry.sign(0..2).ok();
    let mut written = data_folder(&registry);
    let mut keys = stored_keys(&registry, "first.backup");
    registry.run("signerctl key rotate --now --yes").ok();
    registry.sign(2..4).ok();
    keys.extend(stored_keys(&registry, "second.backup"));
    let public_keys: Vec<_> = keys
        .into_iter()
        .map(|key| key.0)
        .collect::<HashSet<_>>()
        .into_iter()
        .collect();
    assert_eq!(
        public_keys.len(),
        3,
        "the imported key, its successor and the log's key"
    );

    let planted_forms: [Vec<u8>; 6] = [
        seed.into(),
        pem.as_bytes().into(),
        HEXLOWER.encode(&seed).into(),
        BASE64_STANDARD.encode(seed).into(),
        BASE32_NOPAD.encode(&seed).into(),
        format!("{seed:?}").into(),
    ];
    for planted in planted_forms {
        assert!(
            holds_a_seed_of(&public_keys, &[b"key".into(), planted].concat()),
            "the search misses an encoding"
        );
    }
    let backups = ["first.backup", "second.backup"]
        .map(|name| fs::read(registry.path(name)).unwrap())
        .concat();
    let seal_key = registry
        .read("signer-data/seal.key")
        .parse::<Digest>()
        .unwrap()
        .0;
    assert!(
        !decodings(&backups)
            .iter()
            .any(|bytes| contains(bytes, &seal_key)),
        "a backup holds the seal key"
    );

    written.extend(
        [
            data_folder(&registry),
            backups,
            daemon.probe("/metrics").body,
        ]
        .concat(),
    );
    written.extend(
        [
            init.stdout,
            init.stderr,
            registry.run("signerd check").stdout,
            daemon.stop(),
        ]
        .concat()
        .bytes(),
    );
    assert!(!holds_a_seed_of(&public_keys, &written));
}

fn contains(bytes: &[u8], wanted: &[u8]) -> bool {
    bytes.windows(wanted.len()).any(|window| window == wanted)
}

#[test]
fn a_retired_cancelled_or_resealed_keys_sealed_bytes_leave_the_stores_files() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    registry.run("signerctl key rotate --in 2h --yes").ok();
    let keys = stored_keys(&registry, "before.backup");
    // The encrypted seed and its tag.
    let left = || {
        let files = data_folder(&registry);
        keys.iter()
            .filter(|(_, sealed)| contains(&files, &sealed[sealed.len() - 48..][..32]))
            .count()
    };
    assert_eq!(left(), 3);
    registry.run("signerctl key cancel --yes").ok();
    eventually("the cancelled key is gone", || left() == 2);
    registry.run("signerctl key rotate --now --yes").ok();
    eventually("only the log's key is left", || left() == 1);
    daemon.stop();
    registry.run("signerd reseal --key-file new.key").ok();
    assert_eq!(left(), 0);
}
