//! Why a certificate's file or a key's cannot be used. No error repeats any of a file.

use std::path::PathBuf;

use pith_signer_files::{FileError, name};

use crate::unfit::Unfit;

#[derive(Debug, thiserror::Error)]
pub enum CertificateError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{} holds no certificate in PEM form: {found}", name(path))]
    NoCertificate { path: PathBuf, found: Found },
    #[error("{} holds no unencrypted private key in PEM form: {found}", name(path))]
    NoPrivateKey { path: PathBuf, found: Found },
    #[error(
        "{} is of a kind that TLS here cannot use; make an RSA key of 2048 to 8192 bits, a P-256, P-384 or P-521 key, or an Ed25519 key",
        name(path)
    )]
    UnsupportedKey { path: PathBuf },
    #[error(
        "{} and {} are not a pair: no certificate in the first is for the key in the second",
        name(certificate),
        name(key)
    )]
    NotAPair { certificate: PathBuf, key: PathBuf },
    #[error("{}: {cause}", name(path))]
    Unfit { path: PathBuf, cause: Unfit },
    #[error("{} has a certificate that is no CA's: {cause}", name(path))]
    BadRoot { path: PathBuf, cause: rustls::Error },
}

/// What a file holds instead, and what to do with it.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Found {
    #[error(
        "it is PKCS#12; unpack it with `openssl pkcs12 -nodes -in FILE -out NEW`, and give NEW as both certificate and key"
    )]
    Pkcs12,
    #[error(
        "it is DER; convert a certificate with `openssl x509 -inform DER -in FILE`, or a key with `openssl pkey -inform DER -in FILE`"
    )]
    Der,
    #[error("it is PKCS#7; convert it with `openssl pkcs7 -print_certs -in FILE`")]
    Pkcs7,
    #[error("it has OpenSSL's trust settings; drop them with `openssl x509 -in FILE`")]
    Trusted,
    #[error("it is a certificate request; give the certificate that your CA made from it")]
    Request,
    #[error("the key is encrypted; decrypt it with `openssl pkey -in FILE -out NEW`")]
    Encrypted,
    #[error("it is an OpenSSH key; make one for TLS with `openssl genpkey`")]
    OpenSsh,
    #[error("it is a private key; check that the two files are not swapped")]
    PrivateKey,
    #[error("it is a certificate; check that the two files are not swapped")]
    Certificate,
    #[error("it is a public key")]
    PublicKey,
    #[error("it is cut short or damaged; copy it again")]
    Damaged,
    #[error("it has no line that starts with -----BEGIN")]
    NoPem,
}
