//! A certificate authority for TLS between the programs under test.

use std::time::SystemTime;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, SanType,
    date_time_ymd,
};

use crate::Sandbox;

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    /// Writes its certificate to `FILE.pem`.
    pub fn new(sandbox: &Sandbox, file: &str) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, file);
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        sandbox.write(&format!("{file}.pem"), issuer.pem());
        Self(issuer)
    }

    /// Writes `FILE.pem` and `FILE.key`, for a DNS name, an IP address or a SPIFFE id.
    pub fn issue(&self, sandbox: &Sandbox, file: &str, name: &str) {
        self.issue_until(sandbox, file, name, 2100);
    }

    /// The same, expiring at the start of `year`.
    pub fn issue_until(&self, sandbox: &Sandbox, file: &str, name: &str, year: i32) {
        self.issue_ending(sandbox, file, name, date_time_ymd(year, 1, 1).into());
    }

    pub fn issue_ending(&self, sandbox: &Sandbox, file: &str, name: &str, end: SystemTime) {
        let mut params = CertificateParams::new([name.to_owned()]).unwrap();
        if name.contains("://") {
            params.subject_alt_names = vec![SanType::URI(name.try_into().unwrap())];
        }
        params.not_after = end.into();
        let key = KeyPair::generate().unwrap();
        sandbox.write(
            &format!("{file}.pem"),
            params.signed_by(&key, &self.0).unwrap().pem(),
        );
        sandbox.write_secret(&format!("{file}.key"), key.serialize_pem());
    }
}
