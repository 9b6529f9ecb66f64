//! The programs of each release in `releases.txt`, which `scripts/test` builds from git history.

use std::path::PathBuf;

use crate::{Sandbox, repository};

pub struct Release {
    pub version: &'static str,
    commit: &'static str,
}

impl Release {
    /// Oldest first.
    pub fn all() -> Vec<Self> {
        let lines = include_str!("../releases.txt").lines();
        let releases: Vec<_> = lines
            .filter(|line| !line.starts_with('#'))
            .map(|line| line.split_once(' ').expect("a version and a commit"))
            .map(|(version, commit)| Self { version, commit })
            .collect();
        assert!(!releases.is_empty());
        releases
    }

    /// Its `signerd` or `signerctl`.
    pub fn program(&self, name: &str) -> PathBuf {
        let path = repository().join(format!(".tools/releases/{}/bin/{name}", self.commit));
        assert!(
            path.is_file(),
            "{name} {} is not built; run `scripts/test releases`",
            self.version
        );
        path
    }

    /// Makes `released-signerd` and `released-signerctl` run its programs in that sandbox.
    pub fn install(&self, sandbox: &mut Sandbox) {
        for name in ["signerd", "signerctl"] {
            sandbox.set_program(&format!("released-{name}"), self.program(name));
        }
    }
}
