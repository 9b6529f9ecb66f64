//! Signs the checkpoint of one head once, when it is first asked for.

use std::sync::Arc;

use pith_signer_core::{
    history::History,
    log::{Checkpoint, Head},
};

use super::attempt::{Attempt, Signing};
use crate::custody::{CustodyError, SigningKey};

pub struct LazyCheckpoint {
    pub head: Head,
    attempt: Attempt<Checkpoint>,
}

impl LazyCheckpoint {
    /// `head` is committed, or is a prefix of one that is.
    pub fn new(head: Head) -> Self {
        Self {
            head,
            attempt: Attempt::new(),
        }
    }

    pub fn get(
        &self,
        history: &Arc<History>,
        log_key: &Arc<dyn SigningKey>,
    ) -> Signing<Checkpoint> {
        self.attempt
            .get(|| sign(history.clone(), self.head, log_key.clone()))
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
