//! The commands that make or use a secret with no daemon: tokens, recovery keys and witnesses' keys.

use std::path::{Path, PathBuf};

use pith_signer_audit::{internal::is_url, watch::WitnessState};
use pith_signer_core::{caller, history::Endorsement, time::Time};
use pith_signer_files::{self as files, FileError, Readers};
use pith_signer_secrets::{
    key_file,
    private_key::{self, PrivateKey},
    random,
    witness_key::WitnessKey,
};
use pith_signer_terminal::{self as terminal, Exit, Result, fail, recovery};
use serde_json::json;
use zeroize::Zeroizing;

use crate::output::Output;

/// The token goes only to its file, so that no terminal or log keeps it.
pub fn token(
    name: &str,
    allow: &[String],
    expires: Option<Time>,
    path: Option<PathBuf>,
    output: Output,
) -> Result<()> {
    caller::check_name(name).map_err(|rule| Exit::Usage.because(rule))?;
    let path = path.unwrap_or_else(|| format!("{name}.token").into());
    let line = Zeroizing::new(["pst_", &random::hex(), "\n"].concat());
    files::create(&path, line.as_bytes(), Readers::Owner)?;
    let hash = caller::token_hash(line.as_bytes());
    let expiry = expires.map(|time| format!(", expires = \"{time}\""));
    let item = format!("{{ sha256 = \"{hash}\"{} }}", expiry.unwrap_or_default());
    terminal::note(format_args!(
        "The token is in {}. Add this to the daemon's settings, in place of any entry of that name, and send it SIGHUP.\n\
         To keep that entry's token working meanwhile, add only {item} to its `tokens`.",
        files::output_name(&path)
    ));
    let credential = match expires {
        Some(_) => format!("tokens = [{item}]"),
        None => format!("token_sha256 = \"{hash}\""),
    };
    output.beside(&path).print(
        format_args!("\n[[callers]]\nname = \"{name}\"\n{credential}\nallow = {allow:?}"),
        json!({ "name": name, "token_sha256": hash, "allow": allow, "expires": expires }),
    )
}

pub fn keygen(path: &Path, output: Output) -> Result<()> {
    let seed = random::bytes();
    let public = PrivateKey::from_seed(&seed).public();
    let public_pem = public.pem().unwrap_or_default();
    if files::is_stream(path) {
        files::create(path, private_key::pem(&seed).as_bytes(), Readers::Owner)?;
        terminal::note(format_args!(
            "Keep the private key offline. Save its public half for `signerd init --recovery-key`:\n{}",
            public_pem.trim_end()
        ));
    } else {
        let mut public_path = path.to_owned();
        public_path.as_mut_os_string().push(".pub");
        if public_path.exists() {
            return Err(FileError::Exists { path: public_path }.into());
        }
        files::create(path, private_key::pem(&seed).as_bytes(), Readers::Owner)?;
        files::create(&public_path, public_pem.as_bytes(), Readers::Everyone)?;
        terminal::note(format_args!(
            "Keep {} offline. Give {} to `signerd init --recovery-key`.",
            files::name(path),
            files::name(&public_path)
        ));
    }
    output.beside(path).print(
        format_args!("fingerprint {}", public.fingerprint()),
        json!({ "fingerprint": public.fingerprint(), "public_key_b64": public }),
    )
}

pub fn witness_key(name: &str, url: Option<&str>, path: &Path, output: Output) -> Result<()> {
    if url.is_some_and(|url| !is_url(url.as_ref()) || url.contains(char::is_whitespace)) {
        fail!(
            Usage,
            "--url starts with https:// or http://, and has no space"
        );
    }
    let (public, text) = WitnessKey::generate(name).map_err(|rule| Exit::Usage.because(rule))?;
    if files::is_stream(path) {
        fail!(
            Usage,
            "a witness's key has a record beside it, so give --out a file"
        );
    }
    let state_file = WitnessState::beside(path);
    if state_file.exists() {
        return Err(FileError::Exists { path: state_file }.into());
    }
    files::create(path, text.as_bytes(), Readers::Owner)?;
    WitnessState::create(&state_file)?;
    terminal::note(format_args!(
        "The key is in {}, and its record in {}. Never use one without the other.\n\
         Give this line to the registry, and to verifiers:",
        files::name(path),
        files::name(&state_file)
    ));
    let mut line = format!("witness {name} {public}");
    line.extend(url.map(|url| format!(" {url}")));
    let json = json!({ "name": name, "verifier_key": public.to_string(), "policy_line": line });
    output.print(line, json)
}

pub fn approve(request: &Path, key: &Path, path: &Path, yes: bool) -> Result<()> {
    let statement = recovery::read_request(request)?.statement;
    let key = PrivateKey::from_seed(&*key_file::read_private_key(key)?);
    terminal::note(recovery::describe(&statement)?);
    terminal::note(
        "Whoever holds the new key will speak for the registry. Confirm the hash with its operator, by another channel.",
    );
    let fingerprint = key.public().fingerprint();
    terminal::confirm(
        &format!("Approve it with the recovery key {fingerprint}?"),
        yes,
    )?;
    let approval = Endorsement {
        fingerprint,
        signature_b64: key.sign(&statement.signed_bytes()),
    };
    files::create(
        path,
        format!("{:#}\n", json!(approval)).as_bytes(),
        Readers::Everyone,
    )?;
    terminal::note(format_args!(
        "The approval is in {}. It is no secret.",
        files::output_name(path)
    ));
    Ok(())
}
