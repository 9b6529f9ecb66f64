//! Finds the built `signerd` and `signerctl`, and refuses one that is older than its source.
//!
//! Cargo builds them for a test of the whole workspace, but not for one test file of this crate.
//! Building them from here would change their features, so rustc's dep-info files are read instead.

use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
    sync::OnceLock,
    time::SystemTime,
};

/// A build script reads these, so no dep-info file names them.
const API: &str = "proto/pith/signer/v1";

/// One compilation of a crate.
struct Compilation {
    started: SystemTime,
    sources: Vec<PathBuf>,
}

/// The root of the checkout.
pub fn repository() -> &'static Path {
    let harness = Path::new(env!("CARGO_MANIFEST_DIR"));
    harness.ancestors().nth(2).unwrap()
}

/// `signerd` or `signerctl`, from the same build as the running test. `PITH_PROGRAMS` names another
/// of the checkout's builds, such as `target/release`.
pub fn program(name: &str) -> PathBuf {
    static SIGNERD: OnceLock<Result<PathBuf, String>> = OnceLock::new();
    static SIGNERCTL: OnceLock<Result<PathBuf, String>> = OnceLock::new();
    let (found, crate_folder) = match name {
        "signerd" => (&SIGNERD, "signer"),
        "signerctl" => (&SIGNERCTL, "client"),
        _ => panic!("{name} is not one of our programs"),
    };
    let find = || up_to_date(repository(), &build_folder(), name, crate_folder);
    match found.get_or_init(find) {
        Ok(path) => path.clone(),
        Err(cause) => panic!("{cause}; run `cargo build` first, or test the whole workspace"),
    }
}

fn build_folder() -> PathBuf {
    if let Some(folder) = env::var_os("PITH_PROGRAMS") {
        return repository().join(folder);
    }
    let test = env::current_exe().unwrap();
    test.ancestors().nth(2).unwrap().into()
}

fn up_to_date(
    root: &Path,
    build: &Path,
    name: &str,
    crate_folder: &str,
) -> Result<PathBuf, String> {
    let program = build.join(name);
    let linked = modified(&program).ok_or(format!("{} is not built", program.display()))?;
    let mut outputs = vec![(format!("{name}-"), "")];
    for library in libraries(root, crate_folder) {
        outputs.push((format!("lib{}-", library.replace('-', "_")), "rlib"));
    }
    let mut compilations = vec![Compilation {
        started: linked,
        sources: files_in(&root.join(API)),
    }];
    let built = files_in(&build.join("deps"));
    for (prefix, extension) in outputs {
        let candidates = built
            .iter()
            .filter(|path| is_named(path, &prefix, extension));
        let compilation = last_before(linked, candidates, root);
        compilations.push(compilation.ok_or(format!("{name} is older than its crates"))?);
    }
    for Compilation { started, sources } in compilations {
        // A compilation that fails renews the dep-info file, and nothing else.
        let started = started.min(linked);
        if let Some(source) = sources.iter().find(|path| modified(path) > Some(started)) {
            return Err(format!("{name} is older than {}", source.display()));
        }
    }
    Ok(program)
}

/// The packages of our libraries that a crate has or needs, however indirectly.
fn libraries(root: &Path, crate_folder: &str) -> BTreeSet<String> {
    let folder = root.join("crates").join(crate_folder);
    let manifest = fs::read_to_string(folder.join("Cargo.toml")).unwrap();
    let manifest: toml::Table = manifest.parse().unwrap();
    let mut found = BTreeSet::new();
    if folder.join("src/lib.rs").exists() {
        found.insert(manifest["package"]["name"].as_str().unwrap().to_owned());
    }
    let dependencies = manifest.get("dependencies").and_then(toml::Value::as_table);
    for (name, _) in dependencies.into_iter().flatten() {
        if let Some(crate_folder) = name.strip_prefix("pith-signer-") {
            found.extend(libraries(root, crate_folder));
        }
    }
    found
}

fn is_named(path: &Path, prefix: &str, extension: &str) -> bool {
    let name = path.file_name().unwrap().to_string_lossy();
    name.starts_with(prefix) && path.extension().unwrap_or_default() == extension
}

/// Cargo keeps an output for each set of features. The last one before the link is the program's,
/// or was compiled from the same source.
fn last_before<'a>(
    linked: SystemTime,
    outputs: impl Iterator<Item = &'a PathBuf>,
    root: &Path,
) -> Option<Compilation> {
    let mut dated: Vec<_> = outputs
        .filter_map(|path| Some((modified(path)?, path)))
        .collect();
    dated.retain(|(finished, _)| *finished <= linked);
    dated.sort();
    dated
        .iter()
        .rev()
        .find_map(|(_, path)| Compilation::of(path, root))
}

impl Compilation {
    /// `None` if it was of other files than the checkout has now, as a release's is.
    fn of(output: &Path, root: &Path) -> Option<Self> {
        let stem = output.file_stem()?.to_str()?;
        let name = stem.strip_prefix("lib").unwrap_or(stem);
        let dep_info = output.with_file_name(format!("{name}.d"));
        // It is a makefile, which ends with an empty rule for each source.
        let rules = fs::read_to_string(&dep_info).ok()?;
        let sources: Vec<_> = rules
            .lines()
            .filter_map(|line| line.strip_suffix(':'))
            .map(|path| root.join(path.replace("\\ ", " ")))
            .collect();
        let is_ours =
            sources.first()?.starts_with(root) && sources.iter().all(|path| path.exists());
        let started = modified(&dep_info)?;
        is_ours.then_some(Self { started, sources })
    }
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|error| panic!("{folder:?}: {error}"));
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|file| file.modified()).ok()
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;
    use crate::{Run, Sandbox};

    const CORE: &str = "crates/core/src/lib.rs";
    const MAIN: &str = "crates/signer/src/main.rs";
    const PROTO: &str = "proto/pith/signer/v1/signer.proto";
    const UNIT_TESTS: &str = "crates/core/src/tests.rs";
    const UNRELATED: &str = "crates/client/src/lib.rs";

    /// A workspace of our shape, for the real Cargo to build.
    fn workspace() -> Sandbox {
        let sandbox = Sandbox::new();
        let package = |folder: &str, name: &str, tables: &str| {
            let manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n{tables}");
            sandbox.write(&format!("crates/{folder}/Cargo.toml"), manifest);
        };
        sandbox.write(
            "Cargo.toml",
            "[workspace]\nresolver = '3'\nmembers = ['crates/*']",
        );
        package("client", "pith-signer-client", "");
        package("core", "pith-signer-core", "");
        package(
            "files",
            "pith-signer-files",
            "[dependencies]\npith-signer-core.path = '../core'",
        );
        package(
            "signer",
            "signerd",
            "[dependencies]\npith-signer-files.path = '../files'",
        );
        for empty in ["crates/files/src/lib.rs", PROTO, UNIT_TESTS, UNRELATED] {
            sandbox.write(empty, "");
        }
        sandbox.write(CORE, "#[cfg(test)] mod tests;");
        sandbox.write(MAIN, "fn main() {}");
        sandbox
    }

    fn cargo(sandbox: &Sandbox, arguments: &str) -> Run {
        let line = format!(
            "{} {arguments} --offline --target-dir target",
            env!("CARGO")
        );
        sandbox.run(&line)
    }

    fn touch(sandbox: &Sandbox, name: &str) {
        let file = File::open(sandbox.path(name)).unwrap();
        file.set_modified(SystemTime::now()).unwrap();
    }

    fn find(sandbox: &Sandbox) -> Result<PathBuf, String> {
        up_to_date(
            &sandbox.path(""),
            &sandbox.path("target/debug"),
            "signerd",
            "signer",
        )
    }

    #[test]
    fn a_program_is_refused_until_it_is_built_from_its_present_source() {
        let sandbox = workspace();
        assert!(find(&sandbox).unwrap_err().contains("is not built"));
        for source in [MAIN, CORE, PROTO] {
            cargo(&sandbox, "build").ok();
            assert_eq!(find(&sandbox), Ok(sandbox.path("target/debug/signerd")));
            touch(&sandbox, source);
            assert!(find(&sandbox).unwrap_err().ends_with(source));
        }
    }

    #[test]
    fn building_a_library_alone_leaves_the_program_refused() {
        let sandbox = workspace();
        cargo(&sandbox, "build").ok();
        touch(&sandbox, CORE);
        cargo(&sandbox, "build --package pith-signer-core").ok();
        assert!(find(&sandbox).unwrap_err().contains("is older than"));
    }

    #[test]
    fn a_build_that_failed_leaves_the_program_refused() {
        let sandbox = workspace();
        cargo(&sandbox, "build").ok();
        sandbox.write(CORE, "pub const WRONG: u8 = ();");
        cargo(&sandbox, "build").exits(101);
        assert!(find(&sandbox).unwrap_err().contains("is older than"));
    }

    #[test]
    fn a_file_that_is_not_in_the_program_does_not_count() {
        let sandbox = workspace();
        cargo(&sandbox, "test --no-run").ok();
        cargo(&sandbox, "build").ok();
        touch(&sandbox, UNIT_TESTS);
        touch(&sandbox, UNRELATED);
        assert_eq!(find(&sandbox), Ok(sandbox.path("target/debug/signerd")));
    }
}
