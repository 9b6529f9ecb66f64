//! Key files in every form, as people save them.

use data_encoding::{BASE64, BASE64URL_NOPAD, HEXLOWER, HEXUPPER};
use pith_signer_fixtures::key;
use pith_signer_secrets::{
    key_import::{ImportError, private_key, public_key},
    private_key::{self, PrivateKey, Seed},
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::json;

const SEED: [u8; 32] = [0xfb; 32];

fn public() -> [u8; 32] {
    *PrivateKey::from_seed(&SEED).public().bytes()
}

fn der(prefix: &str, rest: &[&[u8]]) -> Vec<u8> {
    [HEXLOWER.decode(prefix.as_bytes()).unwrap(), rest.concat()].concat()
}

fn pkcs8_v1() -> Vec<u8> {
    der("302e020100300506032b657004220420", &[&SEED])
}

fn pkcs8_v2(public: &[u8]) -> Vec<u8> {
    der(
        "3051020101300506032b657004220420",
        &[&SEED, &[0x81, 0x21, 0], public],
    )
}

fn pem(label: &str, bytes: &[u8]) -> String {
    let lines: Vec<_> = bytes.chunks(48).map(|line| BASE64.encode(line)).collect();
    format!(
        "-----BEGIN {label}-----\n{}\n-----END {label}-----\n",
        lines.join("\n")
    )
}

fn ssh_strings(parts: &[&[u8]]) -> Vec<u8> {
    parts
        .iter()
        .flat_map(|part| [&(part.len() as u32).to_be_bytes(), *part].concat())
        .collect()
}

fn openssh(public: &[u8]) -> String {
    let mut private = [
        vec![0; 8],
        ssh_strings(&[b"ssh-ed25519", public, &[&SEED, public].concat(), b""]),
    ]
    .concat();
    private.extend(1..=(private.len().next_multiple_of(8) - private.len()) as u8);
    let header = ssh_strings(&[b"none", b"none", b""]);
    let keys = ssh_strings(&[&ssh_strings(&[b"ssh-ed25519", public]), &private]);
    pem(
        "OPENSSH PRIVATE KEY",
        &[&b"openssh-key-v1\0"[..], &header, &[0, 0, 0, 1], &keys].concat(),
    )
}

fn jwk(public: &[u8]) -> String {
    let d = BASE64URL_NOPAD.encode(&SEED);
    let x = BASE64URL_NOPAD.encode(public);
    format!(
        "{:#}",
        json!({"kty": "OKP", "crv": "Ed25519", "d": d, "x": x})
    )
}

/// Every text form that holds both halves.
fn pairs(public: &[u8]) -> [String; 5] {
    let both = [&SEED, public].concat();
    [
        pem("PRIVATE KEY", &pkcs8_v2(public)),
        openssh(public),
        jwk(public),
        HEXLOWER.encode(&both),
        BASE64.encode(&both),
    ]
}

fn as_saved(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("{}\r\n", text.replace('\n', "\r\n"));
    let marked = format!("\u{feff}{windows}");
    let mut files = vec![text.trim().into(), format!("\n\n{text}\n\n").into()];
    for text in [windows, marked] {
        files.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        files.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
        files.push(text.into());
    }
    files
}

#[test]
fn every_text_form_gives_the_seed_however_it_was_saved() {
    let seeds = [
        pem("PRIVATE KEY", &pkcs8_v1()),
        format!("Bag Attributes\n{}", pem("PRIVATE KEY", &pkcs8_v1())),
        HEXLOWER.encode(&SEED),
        format!("0x{}", HEXUPPER.encode(&SEED)),
        ["fb"; 32].join(":"),
        BASE64.encode(&SEED),
        BASE64URL_NOPAD.encode(&SEED),
    ];
    for text in seeds.iter().chain(&pairs(&public())) {
        for file in as_saved(text) {
            assert_eq!(private_key(&file).as_deref(), Ok(&SEED), "{text}");
            assert_eq!(public_key(&file), Err(ImportError::Private));
        }
    }
}

#[test]
fn every_binary_form_gives_the_seed() {
    for file in [
        SEED.to_vec(),
        [SEED, public()].concat(),
        pkcs8_v1(),
        pkcs8_v2(&public()),
    ] {
        assert_eq!(private_key(&file).as_deref(), Ok(&SEED));
    }
}

#[test]
fn our_own_pem_is_pkcs8_v1() {
    assert_eq!(
        *private_key::pem(&Seed::new(SEED)),
        pem("PRIVATE KEY", &pkcs8_v1())
    );
}

#[test]
fn halves_that_do_not_match_are_refused_in_every_form() {
    let other = *key(1).public().bytes();
    let binary = [[SEED, other].concat(), pkcs8_v2(&other)];
    for file in pairs(&other)
        .map(String::into_bytes)
        .into_iter()
        .chain(binary)
    {
        assert_eq!(
            private_key(&file),
            Err(ImportError::Halves),
            "{}",
            file.escape_ascii()
        );
    }
}

#[test]
fn a_public_file_is_read_only_as_a_public_key() {
    let spki = der("302a300506032b6570032100", &[&public()]);
    let texts = [
        pem("PUBLIC KEY", &spki),
        format!(
            "ssh-ed25519 {} a comment",
            BASE64.encode(&ssh_strings(&[b"ssh-ed25519", &public()]))
        ),
        json!({"kty": "OKP", "crv": "Ed25519", "x": BASE64URL_NOPAD.encode(&public())}).to_string(),
        json!({"key_id": "a", "public_key_b64": BASE64.encode(&public())}).to_string(),
    ];
    for file in texts.iter().flat_map(|text| as_saved(text)).chain([spki]) {
        assert_eq!(private_key(&file), Err(ImportError::Public));
        assert_eq!(public_key(&file).unwrap().bytes(), &public());
    }
}

#[test]
fn a_raw_seed_is_kept_whole_whatever_it_starts_with() {
    let mut rng = StdRng::seed_from_u64(2);
    for start in [
        &b""[..],
        b"\xff\xfe",
        b"\xfe\xff",
        b"\xef\xbb\xbf",
        b"A\0",
        b"\0A",
        b"{\0",
        b"0x",
        b" \n",
        b"0\x2e",
    ] {
        for _ in 0..200 {
            let mut seed: [u8; 32] = rng.random();
            seed[..start.len()].copy_from_slice(start);
            seed[31] = b'\n';
            assert_eq!(private_key(&seed).as_deref(), Ok(&seed));
        }
    }
    for seed in [[0; 32], [1; 32], *b"valid UTF-8 with a control \x01 too"] {
        assert_eq!(private_key(&seed).as_deref(), Ok(&seed));
    }
}

#[test]
fn text_of_32_bytes_is_never_a_raw_seed() {
    let utf16: Vec<_> = "0123456789abcdef"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for file in [&b"correct horse battery staple 123"[..], &utf16] {
        assert_eq!(
            (file.len(), private_key(file)),
            (32, Err(ImportError::Unknown))
        );
    }
}

#[test]
fn a_hex_seed_that_was_cut_short_never_becomes_another_key() {
    for length in 0..64 {
        assert_eq!(
            private_key("4".repeat(length).as_bytes()),
            Err(ImportError::Unknown),
            "{length}"
        );
    }
}

#[test]
fn encrypted_cut_and_foreign_keys_each_get_their_reason() {
    let x25519 = der("302e020100300506032b656e04220420", &[&SEED]);
    for (file, error) in [
        (
            pem("ENCRYPTED PRIVATE KEY", &[0; 80]),
            ImportError::Encrypted,
        ),
        (
            pem("PRIVATE KEY", &pkcs8_v1())[..60].into(),
            ImportError::Malformed("PEM form"),
        ),
        (
            pem("PRIVATE KEY", &x25519),
            ImportError::Malformed("PKCS#8 form"),
        ),
        (
            jwk(&public()).replace("Ed25519", "X25519"),
            ImportError::Malformed("JWK form"),
        ),
    ] {
        assert_eq!(private_key(file.as_bytes()), Err(error));
    }
}
