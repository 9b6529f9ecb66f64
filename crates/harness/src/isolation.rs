//! Runs a test in a process of its own that can reach nothing but loopback. Vault's cloud drivers and
//! the AWS SDK may look for a metadata service, and must not find one.

use std::{env, fs, process::Command, thread};

use rustix::process::geteuid;

use crate::Run;

/// `test` is all of the calling test, which is marked `#[ignore]`.
pub fn isolated(test: impl FnOnce()) {
    if has_only_loopback() {
        return test();
    }
    let mut again = Command::new("unshare");
    again.arg("--net");
    if !geteuid().is_root() {
        again.args(["--map-current-user", "--keep-caps"]);
    }
    again.args(["sh", "-c", r#"ip link set lo up && exec "$@""#, "sh"]);
    again.arg(env::current_exe().unwrap());
    again.args(["--ignored", "--exact", thread::current().name().unwrap()]);
    Run::of(&mut again, b"").ok().says("1 passed");
}

#[track_caller]
pub(crate) fn require_isolation() {
    assert!(
        has_only_loopback(),
        "this is run only where there is nothing but loopback; use `isolated`, or scripts/bench"
    );
}

/// Loopback has no line in the main table of either family.
fn has_only_loopback() -> bool {
    let table = |name| fs::read_to_string(format!("/proc/self/net/{name}")).unwrap_or_default();
    let has_ipv4 = table("route").lines().count() > 1;
    let has_ipv6 = table("ipv6_route")
        .lines()
        .any(|line| !line.ends_with(" lo"));
    !has_ipv4 && !has_ipv6
}
