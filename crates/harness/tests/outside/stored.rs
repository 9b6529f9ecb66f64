//! The data folder and a backup, against docs/log-format.md.

use std::fs;

use data_encoding::HEXLOWER;
use pith_signer_core::log::Checkpoint;

use crate::{registry::Registry, vectors::LOG_FORMAT};

#[test]
fn the_data_folder_and_a_backup_are_as_documented() {
    let registry = Registry::new();
    registry.fill(1..3);
    let Registry { sandbox, daemon } = registry;
    for file in fs::read_dir(sandbox.path("signer-data")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        assert!(
            LOG_FORMAT.contains(&format!("`{name}`")),
            "{name} is not documented"
        );
    }
    let root = daemon
        .get("/log/checkpoint")
        .text()
        .parse::<Checkpoint>()
        .unwrap()
        .head()
        .root;
    sandbox.run("signerd backup backup").ok();
    let pin = sandbox.run("signerctl status --json").ok().json()["pin"]
        .as_str()
        .unwrap()
        .to_owned();
    daemon.stop();
    let head = format!("pith-signer/head/v1 00000000000000000003 {root} {pin} {pin}\n");
    assert_eq!(sandbox.read("signer-data/head"), head);
    let seal_key = sandbox.read("signer-data/seal.key");
    assert_eq!(
        HEXLOWER
            .decode(seal_key.strip_suffix('\n').unwrap().as_bytes())
            .unwrap()
            .len(),
        32
    );

    let backup = rusqlite::Connection::open(sandbox.path("backup")).unwrap();
    let number = |sql| {
        backup
            .query_row(sql, [], |row| row.get::<_, i64>(0))
            .unwrap()
    };
    assert_eq!(number("SELECT version FROM format"), 1);
    assert_eq!(number("SELECT standing FROM head"), 1);
    assert_eq!(number("SELECT sum(length(entries)) FROM chunks"), 3 * 122);
    let sealed = "SELECT count(*) FROM private_keys
                  WHERE length(wrapped) = 89 AND substr(wrapped, 1, 17) = x'0100000000000000000000000000000000'";
    assert_eq!(number(sealed), 2);
}
