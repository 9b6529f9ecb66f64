//! Has glibc give large buffers back to the system.
//!
//! Once it has freed one, glibc serves buffers of up to 32 MiB from heaps that it keeps for each thread.
//! A run of large documents then holds over twice the memory that is in use. Without `unsafe`, that can
//! be turned off only by variables that glibc reads when a program starts.

use std::{env, os::unix::process::CommandExt, process::Command};

const THRESHOLDS: [(&str, &str); 2] = [
    ("MALLOC_MMAP_THRESHOLD_", "1048576"),
    ("MALLOC_TRIM_THRESHOLD_", "4194304"),
];

/// Starts this program again in the same process, unless the first variable is set. If that fails it
/// returns, and only the bound on memory is looser.
pub fn restart_with_fixed_thresholds() {
    // glibc ignores and removes its variables in a program that has file capabilities or a
    // set-id bit, so a variable of our own keeps this from repeating.
    const RESTARTED: &str = "SIGNERD_RESTARTED";
    let is_settled = [THRESHOLDS[0].0, RESTARTED]
        .into_iter()
        .any(|name| env::var_os(name).is_some());
    if cfg!(target_env = "gnu")
        && !is_settled
        && let Ok(program) = env::current_exe()
    {
        let mut arguments = env::args_os();
        let name = arguments.next().unwrap_or_default();
        let _ = Command::new(program)
            .arg0(name)
            .args(arguments)
            .envs(THRESHOLDS)
            .env(RESTARTED, "1")
            .exec();
    }
}
