//! Signs the freshness note of one key document when it is asked for, at most once a minute.

use std::{sync::Arc, time::Duration};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use pith_signer_core::{
    freshness::{Freshness, FreshnessClaim},
    history::History,
    time::Time,
};

use crate::custody::{CustodyError, SigningKey};

const RENEW_AFTER: Duration = Duration::from_secs(60);
const RETRY_AFTER: Duration = Duration::from_secs(1);

type Signing = Shared<BoxFuture<'static, Result<Freshness, CustodyError>>>;

/// The latest try, and the time in it. It is kept here, so it outlasts a reader who hangs up.
#[derive(Default)]
pub struct LazyFreshness(Mutex<Option<(Signing, Time)>>);

impl LazyFreshness {
    /// `checked_at` is the time of a head check that found nothing newer than `history`.
    pub fn get(
        &self,
        history: &History,
        log_key: &Arc<dyn SigningKey>,
        checked_at: Time,
    ) -> Signing {
        let mut attempt = self.0.lock();
        attempt.take_if(|(signing, time)| {
            let has_failed = matches!(signing.peek(), Some(Err(_)));
            // In either direction, since the clock may have been set back.
            let apart = checked_at.since(*time).max(time.since(checked_at));
            apart >= if has_failed { RETRY_AFTER } else { RENEW_AFTER }
        });
        let (signing, _) = attempt.get_or_insert_with(|| {
            let claim = FreshnessClaim::new(history, checked_at);
            (sign(claim, log_key.clone()).boxed().shared(), checked_at)
        });
        signing.clone()
    }
}

async fn sign(claim: FreshnessClaim, key: Arc<dyn SigningKey>) -> Result<Freshness, CustodyError> {
    let signature = key.sign(claim.to_string().as_bytes()).await?;
    Ok(claim.signed(signature))
}
