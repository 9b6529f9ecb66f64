//! Paths that are odd but allowed, and outputs that are not plain files.

use std::{
    fs,
    os::unix::fs::{FileTypeExt, symlink},
};

use crate::registry::Registry;

#[test]
fn any_path_that_the_system_allows_works_in_any_option() {
    let registry = Registry::trial();
    let script = r#"
        set -e
        odd=$(printf 'caf\351 %%?:') && mkdir -p "$odd/a:"
        odd="$odd/a://"
        echo '{}' > "$odd"record && signerctl sign "$odd"record > "$odd"signed
        signerctl key fetch SITE --out "$odd"keys
        signerctl log audit SITE --keys "$odd"keys --mirror "$odd"mirror
        signerctl key fetch "$odd"mirror --out "$odd"keys
        signerctl key list --keys "$odd"keys
        signerctl log list --log "$odd"mirror
        signerctl log proof "$odd"signed --log "$odd"mirror > "$odd"proof
        signerctl log compare "$odd"mirror "$odd"proof --keys "$odd"keys
        signerctl verify "$odd"signed --keys "$odd"keys --log "$odd"mirror --proof "$odd"proof
        signerctl token new builder --allow record --out "$odd"token
        signerctl recovery keygen --out "$odd"recovery && test -s "$odd"recovery.pub
    "#;
    registry
        .shell(&script.replace("SITE", &registry.daemon.url))
        .ok()
        .says("valid record");
}

#[test]
fn a_dash_as_an_output_is_stdout_and_holds_nothing_else() {
    let registry = Registry::trial();
    for out in ["-", "/dev/stdout"] {
        let fetched = registry.ctl(&format!("key fetch SITE --out {out}")).ok();
        assert_eq!(fetched.json(), registry.key_document());
    }
    let token = registry
        .ctl("token new builder --allow record --out -")
        .ok();
    assert!(token.stdout.starts_with("pst_") && token.stdout.lines().count() == 1);
    assert!(token.stderr.contains("token_sha256"));
    let key = registry.ctl("recovery keygen --out -").ok();
    assert!(key.stdout.ends_with("-----END PRIVATE KEY-----\n"));
    assert!(key.stderr.contains("BEGIN PUBLIC KEY") && !key.stderr.contains("PRIVATE KEY"));
    assert!(!registry.path("-").exists() && !registry.path("-.pub").exists());
}

#[test]
fn a_link_or_a_pipe_as_an_output_is_written_through() {
    let registry = Registry::trial();
    fs::create_dir(registry.path("links")).unwrap();
    symlink("../keys.json", registry.path("links/keys")).unwrap();
    for _ in ["before the file exists", "and after"] {
        registry.rotate_now();
        registry.ctl("key fetch SITE --out links/keys").ok();
        assert!(registry.path("links/keys").is_symlink());
        assert_eq!(
            registry.read("keys.json"),
            registry.daemon.get("/pith-signing-key.json").text()
        );
    }
    symlink("circle", registry.path("circle")).unwrap();
    registry
        .ctl("key fetch SITE --out circle")
        .exits(1)
        .says("cannot write circle");

    let script = format!(
        "mkfifo pipe; signerctl key fetch {} --out pipe >&2 & cat pipe; wait",
        registry.daemon.url
    );
    assert_eq!(registry.shell(&script).ok().json(), registry.key_document());
    assert!(
        fs::metadata(registry.path("pipe"))
            .unwrap()
            .file_type()
            .is_fifo()
    );
}

#[test]
fn a_file_size_limit_is_an_error_that_names_the_file() {
    let registry = Registry::trial();
    let script = format!(
        "ulimit -f 1; signerctl key fetch {} --out keys.json",
        registry.daemon.url
    );
    registry
        .shell(&script)
        .exits(1)
        .says("cannot write keys.json");
    assert!(!registry.path("keys.json").exists());
}
