//! Runs work that blocks off the async threads.

use super::refusal::Refusal;
use crate::ledger::LedgerError;

pub async fn run<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|_| LedgerError::Stopping)?
}
