//! Also makes `cargo test` build `signerd`, which the end-to-end tests run.

use std::process::Command;

#[test]
fn help_names_every_command() {
    let output = Command::new(env!("CARGO_BIN_EXE_signerd"))
        .arg("--help")
        .output()
        .unwrap();
    let help = String::from_utf8(output.stdout).unwrap();
    for command in [
        "init",
        "serve",
        "dev",
        "check",
        "backup",
        "restore",
        "reseal",
        "move-store",
        "recovery",
    ] {
        assert!(
            help.contains(&format!("\n  {command} ")),
            "{command} is not in:\n{help}"
        );
    }
}
