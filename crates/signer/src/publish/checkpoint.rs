//! Signs the checkpoint of one head once, when it is first asked for.
//!
//! Anyone can ask, and a signature by a token is slow and may be billed. So readers cause at most one
//! for each commit and each cut-off, however they time their requests or give up on them.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;
use pith_signer_core::{
    history::History,
    log::{Checkpoint, Head},
};

use crate::custody::{CustodyError, SigningKey};

const RETRY_AFTER: Duration = Duration::from_secs(1);

type Signing = Shared<BoxFuture<'static, Result<Checkpoint, CustodyError>>>;

pub struct LazyCheckpoint {
    pub head: Head,
    /// The latest try, and when it began. It is kept here, so it outlasts a reader who hangs up.
    attempt: Mutex<Option<(Signing, Instant)>>,
}

impl LazyCheckpoint {
    /// `head` is committed, or is a prefix of one that is.
    pub fn new(head: Head) -> Self {
        Self {
            head,
            attempt: Mutex::default(),
        }
    }

    pub fn get(&self, history: &Arc<History>, log_key: &Arc<dyn SigningKey>) -> Signing {
        let mut attempt = self.attempt.lock();
        attempt.take_if(|(signing, began)| {
            matches!(signing.peek(), Some(Err(_))) && began.elapsed() >= RETRY_AFTER
        });
        let (signing, _) = attempt.get_or_insert_with(|| {
            let signing = sign(history.clone(), self.head, log_key.clone());
            (signing.boxed().shared(), Instant::now())
        });
        signing.clone()
    }
}

async fn sign(
    history: Arc<History>,
    head: Head,
    key: Arc<dyn SigningKey>,
) -> Result<Checkpoint, CustodyError> {
    let origin = history.origin();
    let public = history.log_key();
    let in_memory = |body: &[u8]| key.sign_in_memory(body).ok_or_else(|| body.to_vec());
    let body = match Checkpoint::sign(origin, head, public, in_memory) {
        Ok(checkpoint) => return Ok(checkpoint),
        Err(body) => body,
    };
    let signature = key.sign(&body).await;
    Checkpoint::sign(origin, head, public, |_| signature)
}
