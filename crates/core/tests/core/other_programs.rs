//! Agreement with Python, OpenSSL and OpenSSH.

use std::{
    fs,
    io::Write,
    process::{Command, Stdio},
};

use pith_signer_core::json::Canonical;
use pith_signer_secrets::{
    key_import::{ImportError, private_key, public_key},
    private_key::PrivateKey,
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

/// The program must read all of its input before it writes much.
fn run(program: &str, arguments: &[&str], input: &[u8]) -> Vec<u8> {
    let mut child = Command::new(program)
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{program} {arguments:?}");
    output.stdout
}

fn random_text(rng: &mut StdRng, last: usize) -> String {
    let units = (0..rng.random_range(0..4)).filter_map(|_| {
        let limit = [0x30, 0x80, 0x1_0000, 0x11_0000][rng.random_range(0..4)];
        char::from_u32(rng.random_range(0..limit))
    });
    serde_json::to_string(&format!("{}/{last}", String::from_iter(units))).unwrap()
}

fn random_value(rng: &mut StdRng, depth: u8) -> String {
    let count = rng.random_range(0..5);
    match rng.random_range(0..if depth < 3 { 8 } else { 6 }) {
        0 => format!(
            "{:e}",
            Some(f64::from_bits(rng.random()))
                .filter(|x| x.is_finite())
                .unwrap_or(-0.0)
        ),
        1 => format!(
            "{:.*}",
            rng.random_range(1..20),
            rng.random::<f64>() * 10_f64.powi(rng.random_range(-8..18))
        ),
        2 => format!("{}E{}", rng.random::<i16>(), rng.random_range(-30..30)),
        // Quarters at this size tie in their seventeenth digit.
        3 => format!(
            "{}.{}",
            rng.random_range(1_u64 << 49..1 << 51),
            [25, 75][count % 2]
        ),
        4 => (rng.random::<i128>() >> rng.random_range(0..128)).to_string(),
        5 => random_text(rng, 0),
        6 => format!(
            "[{}]",
            Vec::from_iter((0..count).map(|_| random_value(rng, depth + 1))).join(", ")
        ),
        _ => {
            let members = (0..count)
                .map(|n| format!("{}: {}", random_text(rng, n), random_value(rng, depth + 1)));
            format!("{{{}}}", Vec::from_iter(members).join(", "))
        }
    }
}

#[test]
#[ignore = "needs python3"]
fn canonical_json_equals_pythons_on_100_000_random_values() {
    const SCRIPT: &str = "import json, sys
for line in sys.stdin.buffer.readlines():
    text = json.dumps(json.loads(line), sort_keys=True, separators=(',', ':'), ensure_ascii=False)
    sys.stdout.buffer.write(text.encode() + b'\\n')";
    let mut rng = StdRng::seed_from_u64(3);
    let values: Vec<_> = (0..100_000).map(|_| random_value(&mut rng, 0)).collect();
    let pythons = String::from_utf8(run(
        "python3",
        &["-c", SCRIPT],
        values.join("\n").as_bytes(),
    ))
    .unwrap();
    assert_eq!(pythons.lines().count(), values.len());
    for (value, expected) in values.iter().zip(pythons.lines()) {
        assert_eq!(
            Canonical::parse(value).unwrap().as_str(),
            expected,
            "{value}"
        );
    }
}

#[test]
#[ignore = "needs openssl"]
fn openssls_key_files_are_read() {
    let pem = run("openssl", &["genpkey", "-algorithm", "ed25519"], b"");
    let converted = |options: &[&str]| run("openssl", &[&["pkey"], options].concat(), &pem);
    let public = PrivateKey::from_seed(&private_key(&pem).unwrap()).public();
    assert_eq!(converted(&["-pubout"]), public.pem().unwrap().as_bytes());
    assert_eq!(
        public_key(&converted(&["-pubout", "-outform", "DER"])),
        Ok(public)
    );
    assert_eq!(
        private_key(&converted(&["-outform", "DER"])),
        private_key(&pem)
    );
    assert_eq!(private_key(&converted(&["-text"])), private_key(&pem));
    assert_eq!(
        private_key(&converted(&["-aes256", "-passout", "pass:secret"])),
        Err(ImportError::Encrypted)
    );
}

#[test]
#[ignore = "needs openssl"]
fn a_key_is_found_beside_its_certificate() {
    let request = "req -x509 -newkey ed25519 -nodes -subj /CN=signer -keyout - -out -";
    let openssl =
        |line: &str, input: &[u8]| run("openssl", &Vec::from_iter(line.split(' ')), input);
    let both = openssl(request, b"");
    let key = openssl("pkey", &both);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, &both).unwrap();
    let path = file.path().display();
    let archive = openssl(&format!("pkcs12 -export -passout pass: -in {path}"), b"");
    let unpacked = openssl("pkcs12 -nodes -passin pass:", &archive);
    assert!(private_key(&key).is_ok());
    assert_eq!(private_key(&unpacked), private_key(&key));
    assert_eq!(private_key(&archive), Err(ImportError::Pkcs12));
    assert_eq!(
        private_key(&openssl("x509", &both)),
        Err(ImportError::Certificate)
    );
    let two = [key, openssl(request, b"")].concat();
    assert_eq!(private_key(&two), Err(ImportError::Several));
}

#[test]
#[ignore = "needs ssh-keygen"]
fn ssh_keygens_key_files_are_read() {
    let generate = |kind, passphrase| {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        run(
            "ssh-keygen",
            &[
                "-q",
                "-t",
                kind,
                "-N",
                passphrase,
                "-f",
                path.to_str().unwrap(),
            ],
            b"",
        );
        (
            private_key(&fs::read(&path).unwrap()),
            public_key(&fs::read(path.with_extension("pub")).unwrap()),
        )
    };
    let (seed, public) = generate("ed25519", "");
    assert_eq!(Ok(PrivateKey::from_seed(&seed.unwrap()).public()), public);
    assert_eq!(
        generate("ed25519", "a passphrase").0,
        Err(ImportError::Encrypted)
    );
    assert_eq!(
        generate("ecdsa", "").0,
        Err(ImportError::Malformed("OpenSSH form"))
    );
}
