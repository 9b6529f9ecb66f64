//! Finds the certificates or the key in a PEM file, whatever else it holds.

use std::path::Path;

use pem::Pem;
use pith_signer_core::text;
use pith_signer_files as files;
use rustls::{
    RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use x509_parser::parse_x509_certificate;
use zeroize::Zeroizing;

use crate::error::{CertificateError, Found};

/// What each mark shows of a file that lacks what is wanted. The first that is there decides.
const MARKS: [(&str, Found); 9] = [
    ("BEGIN PKCS7", Found::Pkcs7),
    ("BEGIN TRUSTED CERTIFICATE", Found::Trusted),
    ("CERTIFICATE REQUEST-----", Found::Request),
    ("ENCRYPTED", Found::Encrypted),
    ("BEGIN OPENSSH", Found::OpenSsh),
    ("PRIVATE KEY-----", Found::PrivateKey),
    ("BEGIN CERTIFICATE", Found::Certificate),
    ("PUBLIC KEY-----", Found::PublicKey),
    ("-----BEGIN", Found::Damaged),
];

pub fn read_roots(path: &Path) -> Result<RootCertStore, CertificateError> {
    let mut roots = RootCertStore::empty();
    for root in certificates(path)? {
        roots.add(root).map_err(|cause| CertificateError::BadRoot {
            path: path.into(),
            cause,
        })?;
    }
    Ok(roots)
}

/// For a library that takes only clean PEM.
pub fn read_roots_as_pem(path: &Path) -> Result<String, CertificateError> {
    certificates(path).map(|roots| encode(&roots))
}

pub(crate) fn encode(certificates: &[CertificateDer]) -> String {
    let block = |der: &CertificateDer| pem::encode(&Pem::new("CERTIFICATE", der.to_vec()));
    certificates.iter().map(block).collect()
}

pub(crate) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, CertificateError> {
    // The key may be in the same file.
    let bytes = Zeroizing::new(files::read_bytes(path)?);
    let found = tidy(&bytes).and_then(|text| {
        let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
        let parsed = parsed.unwrap_or_default();
        if parsed.is_empty() {
            return Err(diagnose(&text, Found::Certificate));
        }
        Ok(parsed)
    });
    found.map_err(|found| CertificateError::NoCertificate {
        path: path.into(),
        found,
    })
}

/// The same, and each can be taken apart.
pub(crate) fn chain(path: &Path) -> Result<Vec<CertificateDer<'static>>, CertificateError> {
    let chain = certificates(path)?;
    if chain.iter().any(|der| parse_x509_certificate(der).is_err()) {
        return Err(CertificateError::NoCertificate {
            path: path.into(),
            found: Found::Damaged,
        });
    }
    Ok(chain)
}

pub(crate) fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, CertificateError> {
    let bytes = files::read_secret_bytes(path)?;
    let found = tidy(&bytes).and_then(|text| {
        let key = PrivateKeyDer::from_pem_slice(text.as_bytes());
        key.map_err(|_| diagnose(&text, Found::PrivateKey))
    });
    found.map_err(|found| CertificateError::NoPrivateKey {
        path: path.into(),
        found,
    })
}

/// A block may be indented, as in YAML, or follow the last on one line, as `cat` can leave it.
fn tidy(file: &[u8]) -> Result<Zeroizing<String>, Found> {
    match file {
        [0x30, 0x82, _, _, 2, 1, 3, ..] | [0x30, 0x80, 2, 1, 3, ..] => return Err(Found::Pkcs12),
        [0x30, 0x81 | 0x82, ..] | [0x30, _, 2, 1, ..] => return Err(Found::Der),
        _ => {}
    }
    let text = Zeroizing::new(text::decode(file).map_err(|_| Found::NoPem)?);
    let apart = Zeroizing::new(text.replace("-----BEGIN ", "\n-----BEGIN "));
    let lines: Vec<_> = apart.lines().map(str::trim).collect();
    Ok(lines.join("\n").into())
}

/// A file that has the mark of what is wanted, and does not give it, is damaged.
fn diagnose(text: &str, wanted: Found) -> Found {
    let marks = MARKS.iter().filter(|(mark, _)| text.contains(mark));
    let found: Vec<_> = marks.map(|(_, found)| *found).collect();
    match found.first() {
        Some(Found::PrivateKey) if found.contains(&wanted) => Found::Damaged,
        Some(&first) if first == wanted => Found::Damaged,
        Some(&first) => first,
        None => Found::NoPem,
    }
}
