//! The failures of a run in which a bad document does not stop the rest.

use indicatif::ProgressBar;
use pith_signer_terminal::{self as terminal, Exit, Failure};

pub struct Tally {
    pub exit: Exit,
    pub failed: u64,
}

impl Tally {
    pub fn new() -> Self {
        Self {
            exit: Exit::Done,
            failed: 0,
        }
    }

    pub fn record(&mut self, progress: &ProgressBar, failure: &Failure) {
        progress.suspend(|| terminal::note(format_args!("error: {failure}")));
        self.exit = self.exit.and(failure.exit);
        self.failed += 1;
    }
}
