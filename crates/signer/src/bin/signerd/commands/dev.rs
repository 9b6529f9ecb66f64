//! `signerd dev`: a trial store, and what to try on it.

use std::{env, path::Path};

use pith_signer::installation::Installation;
use pith_signer_files as files;
use pith_signer_terminal as terminal;

use super::{init, serve};
use crate::{
    cli::{FirstKey, Serve},
    error::{Result, fail},
};

pub fn run(installation: &Installation, arguments: &Serve, key: FirstKey) -> Result<()> {
    let names_a_key = key.key_id.is_some();
    let origin = "trial.localhost".parse().expect("it is an origin");
    let genesis = init::genesis(origin, key, None, true)?;
    let lock = installation.lock()?;
    if !installation.location()?.exists()? {
        init::create(installation, genesis)?;
    } else if names_a_key {
        let folder = files::name(&installation.folder);
        fail!(
            Refused,
            "{folder} has its first key already; leave the key options out, or give another --data"
        );
    }
    serve::serve(installation, &lock, arguments, true, |site| {
        suggest_steps(installation, site);
    })
}

fn suggest_steps(installation: &Installation, site: &str) {
    let folder = files::name(&installation.folder);
    let (build, ctl) = signerctl();
    let socket = files::name(&installation.socket()).replace('\'', r"'\''");
    let mut server = String::new();
    if installation.folder != Path::new("signer-data") {
        server = format!("  export SIGNER_SERVER='unix:{socket}'\n");
    }
    terminal::note(format_args!(
        "\nA trial registry is running from {folder}. Its page is {site}/\n\
         Try these in another terminal, in this folder:\n\n{build}{server}  \
         curl --unix-socket '{socket}' --json '{{\"title\": \"Hello\"}}' http://localhost/v1/sign\n  \
         echo '{{\"title\": \"Hello\"}}' | {ctl} sign - > signed.json\n  \
         {ctl} verify signed.json --keys {site}\n  \
         {ctl} key rotate --now\n  \
         {ctl} log audit {site}\n\nCtrl-C stops it.\n"
    ));
}

/// A step to take first, if any, and how to run signerctl: `cargo run` builds only the daemon.
fn signerctl() -> (&'static str, String) {
    let signerd = env::current_exe().unwrap_or_default();
    let beside = signerd.with_file_name("signerctl");
    let search_path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&search_path).any(|folder| folder.join("signerctl") == beside);
    let here = env::current_dir().unwrap_or_default();
    let command = files::name(beside.strip_prefix(here).unwrap_or(&beside));
    match beside.exists() {
        true if on_path => ("", "signerctl".into()),
        true if command.contains('/') => ("", command),
        true => ("", format!("./{command}")),
        false if beside.ends_with("release/signerctl") => ("  cargo build --release\n", command),
        false if beside.ends_with("debug/signerctl") => ("  cargo build\n", command),
        false => ("", "signerctl".into()),
    }
}
