//! A case's folder, as `conformance/README.md` describes it.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use pith_signer_core::time::Time;
use serde_json::Value;

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../conformance/cases");

#[derive(Clone)]
pub struct Case {
    pub name: String,
    pub members: Value,
}

impl Case {
    /// Those whose names start with `prefix`.
    pub fn all(prefix: &str) -> Vec<Self> {
        let mut names = Vec::new();
        for rule in names_in(Path::new(CASES)) {
            let cases = names_in(&Path::new(CASES).join(&rule));
            names.extend(cases.iter().map(|case| format!("{rule}/{case}")));
        }
        names.retain(|name| name.starts_with(prefix));
        names.sort();
        names.into_iter().map(Self::read).collect()
    }

    fn read(name: String) -> Self {
        let text = fs::read(Path::new(CASES).join(&name).join("case.json")).unwrap();
        let members = serde_json::from_slice(&text).unwrap();
        Self { name, members }
    }

    /// The case and, if it has several proofs or views, the same with those in reverse order.
    pub fn in_both_orders(&self) -> Vec<Self> {
        let mut orders = vec![self.clone()];
        for list in ["proofs", "views"] {
            if self.paths(list).len() > 1 {
                let mut reversed = self.clone();
                reversed.members[list].as_array_mut().unwrap().reverse();
                orders.push(reversed);
            }
        }
        orders
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn expected(&self) -> &Value {
        &self.members["expected"]
    }

    pub fn requires_logging(&self) -> bool {
        self.members["require_logged"].as_bool().unwrap()
    }

    /// With the time that is to be taken for now.
    pub fn max_age(&self) -> Option<(Duration, SystemTime)> {
        let limit = Duration::from_secs(self.members["max_age"].as_u64()?);
        let now: Time = self.text("now").unwrap().parse().unwrap();
        Some((limit, SystemTime::UNIX_EPOCH + now.since(Time::EPOCH)))
    }

    pub fn text(&self, member: &str) -> Option<&str> {
        self.members[member].as_str()
    }

    pub fn path(&self, member: &str) -> Option<PathBuf> {
        self.text(member).map(|path| self.resolve(path))
    }

    pub fn paths(&self, member: &str) -> Vec<PathBuf> {
        let paths = self.members[member].as_array().into_iter().flatten();
        paths
            .map(|path| self.resolve(path.as_str().unwrap()))
            .collect()
    }

    fn resolve(&self, path: &str) -> PathBuf {
        Path::new(CASES).join(&self.name).join(path)
    }
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect()
}
