//! Runs work that blocks, or takes long, off the async threads.

use tokio::sync::oneshot;

use super::refusal::Refusal;
use crate::ledger::LedgerError;

pub async fn run<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|_| LedgerError::Stopping)?
}

/// For short work that waits for nothing. One thread for each core goes from job to job without
/// sleeping, where a thread for each job would leave cores idle while it is woken.
pub async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let (done, outcome) = oneshot::channel();
    rayon::spawn_fifo(move || drop(done.send(work())));
    outcome.await.map_err(|_| LedgerError::Stopping)?
}
