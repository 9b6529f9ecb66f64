//! Checks against published vectors and the registry's real documents, which are kept outside the project.

mod pith;
mod vectors;

use std::{env, fs, path::PathBuf};

use serde_json::Value;

fn path(name: &str) -> PathBuf {
    PathBuf::from(env::var_os("PITH_SHARED").expect("set PITH_SHARED to the shared folder"))
        .join(name)
}

fn read(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
}

fn json(name: &str) -> Value {
    serde_json::from_str(&read(name)).unwrap()
}

fn json_lines(name: &str) -> Vec<Value> {
    let lines: Vec<_> = read(name)
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(!lines.is_empty(), "{name} is empty");
    lines
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
