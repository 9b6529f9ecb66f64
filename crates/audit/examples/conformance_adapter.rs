//! Answers `conformance/run` and `conformance/mutate` with the Rust libraries.

#[path = "../tests/conformance/answers.rs"]
mod answers;
#[allow(dead_code, reason = "the test also lists the cases")]
#[path = "../tests/conformance/case.rs"]
mod case;

use std::io;

fn main() -> io::Result<()> {
    for line in io::stdin().lines() {
        let members = serde_json::from_str(&line?)?;
        // Its paths are absolute, so it needs no folder.
        let name = String::new();
        println!("{}", answers::answer(case::Case { name, members }));
    }
    Ok(())
}
