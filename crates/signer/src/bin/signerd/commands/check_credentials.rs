//! The part of `signerd check` that is about certificates and callers' tokens.

use std::time::SystemTime;

use pith_signer::{expiry::Expiry, installation::Installation, tls::ServerTls};
use pith_signer_core::time::Time;

use crate::error::{Result, fail};

/// `None` if the daemon has none. Each file is read once, as it may be a pipe.
pub fn certificate(
    installation: &Installation,
    expiries: &mut Vec<Expiry>,
) -> Option<Result<String>> {
    let tls = ServerTls::load(installation.settings.grpc.as_ref()).transpose()?;
    expiries.extend(tls.iter().map(ServerTls::expiry));
    Some(tls.map_err(Into::into).and_then(|tls| judge(&tls)))
}

fn judge(tls: &ServerTls) -> Result<String> {
    if let Some(cause) = &tls.unfit {
        fail!(Refused, "signerctl and the Rust client refuse {cause}");
    }
    let expiry = tls.expiry();
    let now = Time::of(SystemTime::now());
    match expiry.warning(now) {
        Some(warning) if expiry.stops_calls_at(now) => fail!(Refused, "{warning}"),
        _ => Ok(format!("valid until {}", expiry.validity.until)),
    }
}

/// For the certificates that were found, and the callers' tokens.
pub fn warnings(installation: &Installation, mut expiries: Vec<Expiry>) -> Vec<String> {
    let settings = &installation.settings;
    for caller in &settings.callers {
        let tokens: Vec<_> = caller.tokens().collect();
        expiries.extend(Expiry::of_caller(&caller.name, &tokens, &[]));
    }
    let now = Time::of(SystemTime::now());
    expiries.retain(|expiry| !expiry.stops_calls_at(now));
    let warnings = expiries.iter().filter_map(|expiry| expiry.warning(now));
    warnings.collect()
}
