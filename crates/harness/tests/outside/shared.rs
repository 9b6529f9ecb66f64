//! The example builder's documents, against an independent checker of the Pith formats.

use std::{env, path::PathBuf};

use crate::{
    builder::{BUILT, build},
    registry::{Registry, python},
};

#[test]
#[ignore = "needs PITH_SHARED, and python3 with cryptography, grpcio and grpcio-tools"]
fn the_oracle_accepts_what_the_example_builds_even_after_a_rollover() {
    let oracle =
        PathBuf::from(env::var_os("PITH_SHARED").expect("PITH_SHARED is set")).join("oracle.py");
    let registry = Registry::new();
    build(&registry.sandbox, "").ok();
    registry.change_keys("rotate --now");
    registry
        .sandbox
        .write("keys.json", registry.document().to_string());
    for file in BUILT {
        python(
            &registry.sandbox,
            &oracle,
            &format!("verify {file} keys.json"),
        )
        .ok()
        .says("valid");
    }
}
