//! A backup that cannot be finished.

use std::{fs, path::PathBuf};

use pith_signer_harness::{Cluster, Message, Postgres, Proxy, Run, program};

use crate::registry::{Registry, files_in};

const ON_A_SMALL_DISK: &str = r#"mount -t tmpfs -o size=8k tmpfs small
TMPDIR=small exec "$0" backup "$1""#;

#[test]
#[ignore = "needs unshare, and user namespaces"]
fn a_full_destination_is_named_and_the_store_is_not_blamed() {
    let registry = Registry::new("");
    fs::create_dir(registry.path("small")).unwrap();
    for destination in ["small/backup", "-"] {
        let mut command = registry.command("unshare --map-root-user --mount sh -ec");
        command
            .arg(ON_A_SMALL_DISK)
            .arg(program("signerd"))
            .arg(destination);
        let run = Run::of(&mut command, b"").exits(1);
        run.says("cannot write ")
            .says("small/")
            .says("No space left on device");
    }
}

#[test]
fn a_file_size_limit_is_named_and_leaves_no_file() {
    let registry = Registry::new("");
    let _daemon = registry.serve();
    registry.sign(0..1000).ok();
    fs::create_dir(registry.path("backups")).unwrap();
    let limited = |arguments: &str| {
        let mut command = registry.command("sh -c");
        command.arg(format!("ulimit -f 128; exec \"$0\" {arguments}"));
        Run::of(command.arg(program("signerd")), b"")
    };
    let run = limited("backup backups/new").exits(1);
    run.says("cannot write backups/new: File too large");
    assert_eq!(files_in(registry.path("backups")), Vec::<PathBuf>::new());

    registry.run("signerd backup backups/new").ok();
    let run = limited("restore backups/new --data restored").exits(4);
    run.says("raise its file-size limit");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_next_backup_removes_what_a_killed_one_left_but_not_the_file_of_one_that_runs() {
    let database = Postgres::new();
    let proxy = Proxy::new(&database);
    let cluster = Cluster::plan(&[proxy.settings()]);
    cluster.init().ok();
    let folder = cluster.sandbox.path("backups");
    fs::create_dir(&folder).unwrap();

    let reads_entries =
        |seen: &[Message]| seen.iter().any(|sent| sent.text.contains("FROM chunks"));
    let trap = proxy.hold_when(reads_entries);
    let line = "signerd --data r0 --config r0.toml backup backups/monday";
    let mut stuck = cluster.sandbox.command(line).spawn().unwrap();
    let _held = trap();
    let partial = files_in(folder.clone()).remove(0);
    // SQLite keeps the first two megabytes in memory.
    fs::write(&partial, "the first pages").unwrap();
    cluster.signerd(0, "backup backups/tuesday").ok();
    assert!(partial.exists());

    stuck.kill().unwrap();
    stuck.wait().unwrap();
    cluster.signerd(0, "backup backups/wednesday").ok();
    assert!(!partial.exists());
    assert_eq!(files_in(folder).len(), 2);
}
