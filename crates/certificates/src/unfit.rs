//! The ordinary ways in which a certificate is made that OpenSSL may accept, and rustls never does.

use x509_parser::{
    certificate::X509Certificate,
    oid_registry::{OID_PKCS1_MD5WITHRSAENC, OID_PKCS1_SHA1WITHRSA},
    x509::X509Version,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Server,
    Client,
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum Unfit {
    #[error(
        "the certificate is of X.509 version 1, as `openssl x509 -req` makes it with no extension; issue it again with a subjectAltName, by -extfile or -copy_extensions copy"
    )]
    OldVersion,
    #[error(
        "the certificate is a CA's, as plain `openssl req -x509` makes it; make it again with -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:NAME"
    )]
    Authority,
    #[error(
        "the certificate has no subjectAltName, and its common name is not read; issue it again with subjectAltName=DNS:NAME or IP:ADDRESS"
    )]
    NoName,
    #[error("the certificate's extendedKeyUsage lacks {0}; issue it again with that")]
    Usage(&'static str),
    #[error("the certificate is signed with SHA-1 or MD5; issue it again with -sha256")]
    WeakHash,
}

pub(crate) fn find(certificate: &X509Certificate, role: Role) -> Option<Unfit> {
    if certificate.version() != X509Version::V3 {
        return Some(Unfit::OldVersion);
    }
    if certificate.is_ca() {
        return Some(Unfit::Authority);
    }
    if matches!(certificate.subject_alternative_name(), Ok(None)) {
        return Some(Unfit::NoName);
    }
    if let Ok(Some(usage)) = certificate.extended_key_usage() {
        match role {
            Role::Server if !usage.value.server_auth => return Some(Unfit::Usage("serverAuth")),
            Role::Client if !usage.value.client_auth => return Some(Unfit::Usage("clientAuth")),
            _ => {}
        }
    }
    let algorithm = &certificate.signature_algorithm.algorithm;
    let is_weak = [OID_PKCS1_SHA1WITHRSA, OID_PKCS1_MD5WITHRSAENC].contains(algorithm);
    is_weak.then_some(Unfit::WeakHash)
}
