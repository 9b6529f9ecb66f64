//! Certificates and keys as OpenSSL writes them: each works, or is refused with its real cause.

use crate::registry::{PLAIN, Registry, SETTINGS, cert_caller};

/// A root, an intermediate, and a leaf in `leaf.pem` and `leaf.key` that `issue` can make again.
const AUTHORITY: &str = r"
umask 077
curve='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
issue() {
    openssl req -x509 -key leaf.key -CA middle.pem -CAkey middle.key -subj /CN=127.0.0.1 -out leaf.pem \
        -addext basicConstraints=CA:FALSE $@
}
named='-addext subjectAltName=IP:127.0.0.1,DNS:builder.example'
[[ -e root.pem ]] || openssl req -x509 $curve -subj /CN=root -keyout root.key -out root.pem
[[ -e middle.pem ]] || openssl req -x509 $curve -subj /CN=middle -CA root.pem -CAkey root.key -keyout middle.key -out middle.pem
openssl genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-256 -out leaf.key
issue $named
cat leaf.pem middle.pem > cert
cp leaf.key key
";

/// Each script leaves the files `cert` and `key`.
const WORKING: [&str; 9] = [
    "openssl pkcs12 -export -in cert -inkey key -passout pass: | openssl pkcs12 -nodes -passin pass: > both; cp both cert; cp both key",
    "cat root.pem middle.pem leaf.pem > cert",
    "openssl x509 -text -in leaf.pem | cat - middle.pem > cert; openssl pkey -text -in leaf.key > key",
    "head -c -1 leaf.pem | cat - middle.pem > cert",
    r"sed -i 's/^/    /; s/$/\r/' cert key",
    "iconv -t UTF-16 leaf.key > key; cat leaf.pem middle.pem | iconv -t UTF-16 > cert",
    "openssl ecparam -genkey -name secp384r1 > leaf.key; issue $named; cat leaf.pem middle.pem > cert; cp leaf.key key",
    "openssl genrsa -traditional 2048 > leaf.key; issue $named; cat leaf.pem middle.pem > cert; cp leaf.key key",
    "openssl genpkey -algorithm ed25519 > leaf.key; issue $named; cat leaf.pem middle.pem > cert; cp leaf.key key",
];

const REFUSED: [(&str, &str); 14] = [
    (
        "openssl req -x509 -key key -subj /CN=127.0.0.1 > cert",
        "basicConstraints=CA:FALSE",
    ),
    ("issue; cp leaf.pem cert", "no subjectAltName"),
    (
        "issue $named -addext extendedKeyUsage=clientAuth; cp leaf.pem cert",
        "lacks serverAuth",
    ),
    (
        "openssl req -new -key key -subj /CN=signer > cert",
        "a certificate request",
    ),
    ("openssl x509 -in leaf.pem -outform DER > cert", "it is DER"),
    ("openssl pkey -in leaf.key -outform DER > key", "it is DER"),
    (
        "openssl pkcs12 -export -in leaf.pem -inkey key -passout pass: > cert",
        "it is PKCS#12",
    ),
    (
        "openssl crl2pkcs7 -nocrl -certfile leaf.pem > cert",
        "it is PKCS#7",
    ),
    (
        "openssl x509 -in leaf.pem -addtrust serverAuth > cert",
        "trust settings",
    ),
    (
        "openssl pkey -in leaf.key -aes256 -passout pass:secret > key",
        "the key is encrypted",
    ),
    (
        "openssl ec -in leaf.key -aes256 -passout pass:secret > key",
        "the key is encrypted",
    ),
    ("cp leaf.key cert; cp leaf.pem key", "swapped"),
    ("head -n 4 leaf.pem > cert", "cut short"),
    ("openssl genrsa 1024 > key", "2048 to 8192 bits"),
];

fn registry() -> Registry {
    let registry = Registry::new("");
    let tls = "cert_file = '../cert'\nkey_file = '../key'\nclient_ca_file = '../root.pem'\n";
    registry.write(
        SETTINGS,
        [
            PLAIN,
            tls,
            &cert_caller("builder", "builder.example", "read"),
        ]
        .concat(),
    );
    registry
}

/// The same two files are the client's.
fn call(registry: &Registry, ca_file: &str) -> pith_signer_harness::Run {
    let daemon = registry.serve();
    let server = daemon.grpc.as_ref().unwrap();
    let files = format!("--ca-file {ca_file} --cert-file cert --key-file key");
    registry.run(&format!(
        "signerctl status --server https://{server} {files}"
    ))
}

#[test]
#[ignore = "needs openssl"]
fn the_ordinary_forms_work_for_the_daemon_and_for_a_client() {
    let registry = registry();
    for script in WORKING {
        println!("{script}");
        registry.shell(&[AUTHORITY, script].concat()).ok();
        registry.run("signerd check").ok();
        call(&registry, "root.pem").ok();
    }
}

#[test]
#[ignore = "needs openssl"]
fn the_rest_fail_the_check_with_their_cause() {
    let registry = registry();
    for (script, cause) in REFUSED {
        println!("{script}");
        registry.shell(&[AUTHORITY, script].concat()).ok();
        registry.run("signerd check").exits(1).says(cause);
    }
}

#[test]
#[ignore = "needs openssl"]
fn a_client_is_told_what_is_wrong_with_the_daemons_certificate() {
    let registry = registry();
    for (script, ca_file, advice) in [
        (REFUSED[0].0, "cert", "plain `openssl req -x509`"),
        ("cp leaf.pem cert", "root.pem", "its whole chain"),
        (
            "issue; cat leaf.pem middle.pem > cert",
            "root.pem",
            "no subjectAltName",
        ),
    ] {
        registry.shell(&[AUTHORITY, script].concat()).ok();
        let run = call(&registry, ca_file).exits(4).says(advice);
        assert!(!run.stderr.contains("running"), "{}", run.stderr);
    }
}

/// OpenSSL makes these no more from 3.2 on, so the version of another is changed.
#[test]
fn a_version_1_certificate_is_named_as_one() {
    let registry = registry();
    let key = rcgen::KeyPair::generate().unwrap();
    let mut der = rcgen::CertificateParams::default()
        .self_signed(&key)
        .unwrap()
        .der()
        .to_vec();
    let version = [0xa0, 3, 2, 1, 2];
    let place = der.windows(5).position(|window| window == version).unwrap();
    der[place + 4] = 0;
    let body = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, der);
    registry.write(
        "cert",
        format!("-----BEGIN CERTIFICATE-----\n{body}\n-----END CERTIFICATE-----\n"),
    );
    registry.write_secret("key", key.serialize_pem());
    pith_signer_harness::Authority::new(&registry, "root");
    registry
        .run("signerd check")
        .exits(1)
        .says("X.509 version 1");
    registry.fails_to_start("signerd serve", "X.509 version 1");
}
