//! Runs the commands in the manual, so that a page cannot drift from the product.

use std::{env, fs};

use crate::{Run, Sandbox, program, repository};

/// The text of each `sh` code block in a page, in order. A block may be indented, as in a list.
pub fn blocks(path_from_repository_root: &str) -> Vec<String> {
    blocks_of("sh", path_from_repository_root)
}

pub fn blocks_of(language: &str, path_from_repository_root: &str) -> Vec<String> {
    let opening = format!("```{language}");
    let page = fs::read_to_string(repository().join(path_from_repository_root))
        .unwrap_or_else(|error| panic!("{path_from_repository_root}: {error}"));
    let mut lines = page.lines();
    let mut blocks = Vec::new();
    while let Some(fence) = lines.find(|line| line.trim() == opening) {
        let indent = &fence[..fence.len() - fence.trim_start().len()];
        let body = lines.by_ref().take_while(|line| line.trim() != "```");
        blocks.push(
            body.flat_map(|line| [line.strip_prefix(indent).unwrap_or(line), "\n"])
                .collect(),
        );
    }
    assert!(
        !blocks.is_empty(),
        "{path_from_repository_root} has no {language} block"
    );
    blocks
}

impl Sandbox {
    /// Runs a script in `bash -euo pipefail`, with the built programs first on PATH.
    pub fn shell(&self, script: &str) -> Run {
        let built = program("signerctl").parent().unwrap().to_owned();
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path =
            env::join_paths([built].into_iter().chain(env::split_paths(&inherited))).unwrap();
        Run::of(
            self.command("bash -euo pipefail -c")
                .arg(script)
                .env("PATH", path),
            b"",
        )
    }
}
