//! The command line.

mod key;
mod log;

use std::{path::PathBuf, time::Duration};

use clap::{ArgGroup, Args, Parser, Subcommand};
use pith_signer_core::{
    digest::Digest,
    pin::Pin,
    time::{Time, parse_duration},
};
use pith_signer_terminal::future_time;

pub use self::{key::*, log::*};

const EXIT_STATUS: &str =
    "Exit status: 0 done or valid; 1 refused or not valid; 2 wrong usage or unreadable input;
3 undecided (a check could not be made); 4 daemon or URL unreachable.";
const CONNECTION: &str = "Reaching the daemon";

/// Signs, verifies and audits Pith documents, and manages a signerd's keys.
#[derive(Parser)]
#[command(name = "signerctl", version, after_help = EXIT_STATUS)]
pub struct Cli {
    /// Print results as JSON, one object a line
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    #[command(flatten)]
    pub connection: Connection,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
pub struct Connection {
    /// unix:PATH, https://HOST:PORT or http://127.0.0.1:PORT; commas between replicas [env: SIGNER_SERVER] [default: unix:signer-data/signer.sock]
    #[arg(long, global = true, value_name = "ADDR", help_heading = CONNECTION)]
    pub server: Option<String>,
    /// A file with a bearer token [env: SIGNER_TOKEN_FILE, or the token itself in SIGNER_TOKEN]
    #[arg(long, global = true, value_name = "FILE", help_heading = CONNECTION)]
    pub token_file: Option<PathBuf>,
    /// The CA of the daemon's certificate, and one more for sites [env: SIGNER_CA_FILE] [default: the system's]
    #[arg(long, global = true, value_name = "FILE", help_heading = CONNECTION)]
    pub ca_file: Option<PathBuf>,
    /// A client certificate [env: SIGNER_CERT_FILE]
    #[arg(long, global = true, value_name = "FILE", help_heading = CONNECTION)]
    pub cert_file: Option<PathBuf>,
    /// The client certificate's private key [env: SIGNER_KEY_FILE]
    #[arg(long, global = true, value_name = "FILE", help_heading = CONNECTION)]
    pub key_file: Option<PathBuf>,
    /// Allow http:// beyond loopback, behind a service mesh
    #[arg(long, global = true, help_heading = CONNECTION)]
    pub allow_plaintext: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Sign records, events and bundles, or get a detached receipt
    Sign(Sign),
    /// Check documents against the registry's keys. It needs no daemon, and only --max-age reads a clock
    Verify(Verify),
    /// Sign verified records, events and bundles again under the active key, with their ids made consistent
    Reissue(crate::reissue::Arguments),
    /// Write one file with which a document can be verified offline, with the registry gone
    Evidence(Evidence),
    /// Print the canonical bytes of JSON or JSON Lines
    Canon {
        /// - is stdin
        file: PathBuf,
    },
    /// Print the digest that a signature on each document is over
    Digest {
        /// JSON or JSON Lines; - is stdin
        file: PathBuf,
        /// Hash the file's bytes as they are
        #[arg(long)]
        raw: bool,
    },
    /// Show the daemon's keys and log, and whatever stops it signing
    Status,
    /// List, fetch, rotate and revoke keys
    #[command(subcommand)]
    Key(Key),
    /// Audit and read the public log
    #[command(subcommand)]
    Log(Log),
    /// Make callers' tokens
    #[command(subcommand)]
    Token(Token),
    /// Make and use recovery keys, on an offline machine
    #[command(subcommand)]
    Recovery(Recovery),
    /// Make a key with which `log watch` cosigns a registry's log
    #[command(subcommand)]
    Witness(Witness),
    /// Write man pages and shell completions
    #[command(hide = true)]
    Manuals { folder: PathBuf },
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).args(["files", "digest", "raw"]))]
pub struct Sign {
    /// Records, events and bundles, told by their shape: one, an array, JSON Lines or a stream; - is stdin
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Get a detached receipt for this SHA-256 digest
    #[arg(long, value_name = "HEX")]
    pub digest: Option<Digest>,
    /// Get a detached receipt for this file's exact bytes
    #[arg(long, value_name = "FILE")]
    pub raw: Option<PathBuf>,
    /// The builder_version of receipts [default: the caller's name]
    #[arg(long, value_name = "TEXT")]
    pub builder_version: Option<String>,
    /// Fail rather than sign with another key
    #[arg(long, value_name = "KEY_ID")]
    pub expect_key: Option<String>,
}

#[derive(Args)]
pub struct Verify {
    /// Records, events, bundles, receipts, integrity events or evidence files: one, an array, JSON Lines or a stream; - is stdin
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The registry's key document, a bare key entry, or a list of entries. For an evidence file, a statement's hash in --trust will do
    #[arg(long, value_name = "FILE|URL", required_unless_present = "trust")]
    pub keys: Option<PathBuf>,
    /// Require this key fingerprint or statement hash in the key history
    #[arg(long, value_name = "PIN")]
    pub trust: Option<Pin>,
    /// Get proofs from the registry's site or a mirror
    #[arg(long, value_name = "URL|DIR")]
    pub log: Option<PathBuf>,
    /// Proofs from `signerctl log proof`; may be repeated
    #[arg(long, value_name = "FILE")]
    pub proof: Vec<PathBuf>,
    /// Require that every signature is shown to be in the log. Without it, a stolen key's may pass
    #[arg(long)]
    pub require_logged: bool,
    /// Require that a quorum of these witnesses has seen every signature in the log. It is your own C2SP policy file
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Require a freshness note that shows the keys and retractions to be no older than this, such as 1h
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub max_age: Option<Duration>,
    /// Report what an .ots file from /log/anchor/ claims; may be repeated
    #[arg(long, value_name = "FILE")]
    pub anchor: Vec<PathBuf>,
    /// The file whose exact bytes a detached receipt is for
    #[arg(long, value_name = "FILE")]
    pub raw: Option<PathBuf>,
}

#[derive(Args)]
pub struct Evidence {
    /// One signed record, event, bundle, receipt or integrity event; - is stdin
    pub file: PathBuf,
    /// The registry's site, or a mirror
    #[arg(long, value_name = "URL|DIR")]
    pub log: PathBuf,
    /// The file to write, which must not exist; - is stdout
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// Require proofs that meet this witness policy [default: take the earliest cosigned ones, if there are any]
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
}

#[derive(Subcommand)]
pub enum Token {
    /// Write a new token to a file, and print its caller's entry for the settings
    New {
        /// The caller's name
        name: String,
        /// Its permissions, with commas between. `digest` amounts to record, event and bundle too
        #[arg(long, value_name = "LIST", required = true, value_delimiter = ',', value_parser = ["record", "event", "bundle", "digest", "read", "admin"])]
        allow: Vec<String>,
        /// When it stops working: a time, or a duration from now such as 90d [default: never]
        #[arg(long, value_name = "TIME", value_parser = future_time)]
        expires: Option<Time>,
        /// Where to write the token [default: NAME.token]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
}

#[derive(Subcommand)]
pub enum Recovery {
    /// Write a recovery key to FILE, and its public half to FILE.pub
    Keygen {
        /// Where to write the private key
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
    /// Read a request from `signerd recovery prepare` in words, and approve it
    Sign {
        /// The file that `signerd recovery prepare` wrote
        request: PathBuf,
        /// The private recovery key
        #[arg(long, value_name = "FILE")]
        key: PathBuf,
        /// Where to write the approval
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
}

#[derive(Subcommand)]
pub enum Witness {
    /// Write a witness's private key to FILE and its empty record to FILE.state, and print its line for a policy
    Keygen {
        /// The witness's name, such as witness.example/pith
        name: String,
        /// Where the registry reaches it, for the policy line
        #[arg(long, value_name = "URL")]
        url: Option<String>,
        /// Where to write the private key
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
    },
}
