//! Joins the page's JavaScript modules into one script, each after those that it imports. Only the
//! `import` statements and the word `export` are left out, so the page runs what `js/` shows.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

#[derive(Default)]
struct Script {
    joined: Vec<PathBuf>,
    text: String,
}

fn main() {
    println!("cargo::rerun-if-changed=js");
    let mut script = Script::default();
    script.add(Path::new("page/main.js"));
    for mark in ["</script", "<!--"] {
        assert!(
            !script.text.to_lowercase().contains(mark),
            "{mark} cannot be inside a script element"
        );
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    fs::write(out.join("page.js"), script.text).unwrap();
}

impl Script {
    fn add(&mut self, module: &Path) {
        if self.joined.iter().any(|joined| joined == module) {
            return;
        }
        self.joined.push(module.into());
        let source = fs::read_to_string(Path::new("js").join(module));
        let source = source.unwrap_or_else(|error| panic!("js/{}: {error}", module.display()));
        let mut own = format!("\n// ===== js/{} =====\n", module.display());
        let mut is_in_import = false;
        for line in source.lines() {
            is_in_import |= line.starts_with("import ");
            if !is_in_import {
                own.extend([line.strip_prefix("export ").unwrap_or(line), "\n"]);
            } else if let Some(imported) = line.split('"').nth(1) {
                self.add(&resolve(module, imported));
                is_in_import = false;
            }
        }
        self.text += &own;
    }
}

fn resolve(module: &Path, imported: &str) -> PathBuf {
    let folder = module.parent().unwrap();
    match imported.strip_prefix("../") {
        Some(name) => folder.parent().unwrap().join(name),
        None => folder.join(imported.trim_start_matches("./")),
    }
}
