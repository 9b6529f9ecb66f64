//! What to do about a handshake that failed.

/// Each with the words of rustls that show it. They are matched as text, since HTTP/2 keeps no more.
const ADVICE: [(&str, &str); 11] = [
    (
        "fatal alert: CertificateExpired",
        "our own certificate has expired; renew it",
    ),
    (
        "fatal alert: UnknownCA",
        "the peer does not trust our certificate's CA; give it that CA, or send the whole chain",
    ),
    (
        "CaUsedAsEndEntity",
        "the peer's certificate is a CA's, as plain `openssl req -x509` makes it; have it made again with -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:NAME",
    ),
    (
        "UnsupportedCertVersion",
        "the peer's certificate is of X.509 version 1; have it issued again with a subjectAltName",
    ),
    (
        "not valid for any names",
        "the peer's certificate has no subjectAltName, and its common name is not read; have it issued again with one",
    ),
    (
        "not valid for name",
        "connect by a name that the peer's certificate has, or have this one added to its subjectAltName",
    ),
    (
        "UnknownIssuer",
        "the peer's certificate is from a CA that is not trusted here; name that CA's file, and check that the peer sends its whole chain",
    ),
    (
        "certificate expired",
        "have the peer's certificate renewed, or correct this machine's clock",
    ),
    (
        "not valid yet",
        "the peer's certificate is dated ahead; check both clocks",
    ),
    (
        "extended key usage",
        "have the peer's certificate issued again with that extendedKeyUsage",
    ),
    (
        "UnsupportedSignatureAlgorithm",
        "the peer's certificate is signed with an algorithm that is refused, such as SHA-1; have it issued again with SHA-256",
    ),
];

/// `failure` is an error's text, with its causes.
pub fn advise(failure: &str) -> Option<&'static str> {
    let known = ADVICE.iter().find(|(words, _)| failure.contains(words));
    known.map(|(_, advice)| *advice)
}
