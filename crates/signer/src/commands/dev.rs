//! `signerd dev`: a trial store, and what to try on it.

use std::{env, path::Path};

use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Result, fail};

use super::{init, serve};
use crate::{
    cli::{FirstKey, Serve},
    installation::Installation,
};

pub fn run(installation: &Installation, arguments: &Serve, key: FirstKey) -> Result<()> {
    let names_a_key = key.key_id.is_some();
    let genesis = init::genesis(
        "trial.localhost".parse().expect("it is an origin"),
        key,
        None,
        true,
    )?;
    let lock = installation.lock()?;
    let folder = files::name(&installation.folder);
    if !installation.location()?.exists()? {
        init::create(installation, genesis)?;
    } else if names_a_key {
        fail!(
            Refused,
            "{folder} has its first key already; leave the key options out, or give another --data"
        );
    }
    serve::serve(installation, lock, arguments, true, |site| {
        let (setup, ctl) = signerctl();
        let server = match installation.folder == Path::new("signer-data") {
            true => String::new(),
            false => format!(
                "  export SIGNER_SERVER='unix:{}'\n",
                files::name(&installation.socket())
            ),
        };
        terminal::note(format_args!(
            "\nA trial registry is running from {folder}. Its page is {site}/\n\
             Try these in another terminal, in this folder:\n\n{setup}{server}  \
             echo '{{\"title\": \"Hello\"}}' | {ctl} sign - > signed.json\n  \
             {ctl} verify signed.json --keys {site}\n  \
             {ctl} key rotate --now\n  \
             {ctl} log audit {site}\n\nCtrl-C stops it.\n"
        ));
    })
}

/// A step to take first, if any, and how to run signerctl: `cargo run` builds only the daemon.
fn signerctl() -> (&'static str, String) {
    let beside = env::current_exe()
        .unwrap_or_default()
        .with_file_name("signerctl");
    let on_path = env::split_paths(&env::var_os("PATH").unwrap_or_default())
        .any(|folder| folder.join("signerctl") == beside);
    let command = files::name(
        beside
            .strip_prefix(env::current_dir().unwrap_or_default())
            .unwrap_or(&beside),
    );
    match beside.exists() {
        true if on_path => ("", "signerctl".into()),
        true => (
            "",
            if command.contains('/') {
                command
            } else {
                format!("./{command}")
            },
        ),
        false if beside.ends_with("release/signerctl") => ("  cargo build --release\n", command),
        false if beside.ends_with("debug/signerctl") => ("  cargo build\n", command),
        false => ("", "signerctl".into()),
    }
}
