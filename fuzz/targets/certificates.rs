//! Certificates and their keys in PEM files. What is read is read alike once it has been cleaned.
#![no_main]

use std::fs;

use pith_signer_certificates::{Identity, Role, read_roots_as_pem};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    let path = file.path();
    fs::write(path, bytes).unwrap();
    let roots = read_roots_as_pem(path);
    if let Ok(identity) = Identity::read(path, path) {
        for role in [Role::Server, Role::Client] {
            let _ = identity.unfit_as(role).map(|unfit| unfit.to_string());
        }
        assert_eq!(Some(&identity.chain_pem()), roots.as_ref().ok());
    }
    if let Ok(clean) = roots {
        fs::write(path, &clean).unwrap();
        assert_eq!(read_roots_as_pem(path).unwrap(), clean);
    }
});
