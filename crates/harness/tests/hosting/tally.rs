//! How often each command ended with each exit status.

use std::{collections::BTreeMap, fmt, sync::Mutex};

use pith_signer_harness::Run;

#[derive(Default)]
pub struct Tally(Mutex<BTreeMap<(&'static str, i32), Vec<Run>>>);

impl Tally {
    pub fn add(&self, command: &'static str, run: Run) {
        let mut runs = self.0.lock().unwrap();
        runs.entry((command, run.code)).or_default().push(run);
    }

    /// The runs whose command starts with `prefix`, and whose status is `wanted`.
    pub fn count(&self, prefix: &str, wanted: impl Fn(i32) -> bool) -> usize {
        let runs = self.0.lock().unwrap();
        runs.iter()
            .filter(|((command, status), _)| command.starts_with(prefix) && wanted(*status))
            .map(|(_, runs)| runs.len())
            .sum()
    }
}

/// With the first message of each failure.
impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for ((command, status), runs) in self.0.lock().unwrap().iter() {
            writeln!(out, "{:>6}  exit {status}  {command}", runs.len())?;
            if *status != 0 {
                writeln!(out, "{}{}", runs[0].stdout, runs[0].stderr)?;
            }
        }
        Ok(())
    }
}
