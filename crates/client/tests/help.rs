//! Also makes `cargo test` build `signerctl`, which the end-to-end tests run.

use std::process::Command;

#[test]
fn no_arguments_is_wrong_usage_and_explains_the_exit_statuses() {
    let output = Command::new(env!("CARGO_BIN_EXE_signerctl"))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(
        String::from_utf8(output.stderr)
            .unwrap()
            .contains("3 undecided")
    );
}
