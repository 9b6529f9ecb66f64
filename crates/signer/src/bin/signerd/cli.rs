//! The command line.

use std::{ffi::OsString, net::SocketAddr, path::PathBuf};

use clap::{ArgGroup, Args, Parser, Subcommand};
use pith_signer_core::{key_id::KeyId, origin::Origin, public_key::Fingerprint, time::Time};
use pith_signer_terminal::past_time;

/// Holds a registry's Ed25519 key, and releases no signature before it is in the public log.
#[derive(Parser)]
#[command(name = "signerd", version)]
pub struct Cli {
    /// The data folder
    #[arg(
        long,
        global = true,
        value_name = "DIR",
        default_value = "signer-data",
        display_order = 100
    )]
    pub data: PathBuf,
    /// The settings, in TOML [default: DIR/signerd.toml, if it exists]
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    pub config: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Make a registry's store and first key
    Init(Init),
    /// Sign for builders, and publish the keys and the log
    Serve(Serve),
    /// Serve a trial store, made if need be, with no minimum lead for a rollover
    Dev {
        #[command(flatten)]
        serve: Serve,
        #[command(flatten)]
        key: FirstKey,
    },
    /// Check the settings, file permissions, keys and store, and change nothing
    Check,
    /// Write the store to one file, while the daemon serves. It never holds the seal key
    Backup {
        /// The file to write, which must not exist; - is stdout
        file: PathBuf,
    },
    /// Restore a backup, and catch up with the published log so that it may sign again
    Restore(Restore),
    /// Seal the private keys under a new seal key, a passphrase, or a key in a key service
    Reseal(Reseal),
    /// Move the data folder's SQLite store to the PostgreSQL database in the settings
    MoveStore {
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
    /// Take the registry back with the offline recovery keys
    #[command(subcommand)]
    Recovery(Recovery),
    /// Write man pages and shell completions
    #[command(hide = true)]
    Manuals { folder: PathBuf },
}

#[derive(Args)]
#[command(group = ArgGroup::new("recovery").required(true).args(["recovery_key", "no_recovery"]))]
pub struct Init {
    /// The registry's name: its site with no scheme, such as registry.example. It never changes
    #[arg(long, value_name = "NAME")]
    pub origin: Origin,
    #[command(flatten)]
    pub recovery: RecoveryKeyFiles,
    /// Have no recovery keys. A lost seal key or token then ends the registry's key history
    #[arg(long, conflicts_with = "recovery_threshold")]
    pub no_recovery: bool,
    #[command(flatten)]
    pub key: FirstKey,
}

#[derive(Args)]
pub struct RecoveryKeyFiles {
    /// Public recovery keys, from `signerctl recovery keygen`
    #[arg(long, value_name = "FILE", num_args = 1..)]
    pub recovery_key: Vec<PathBuf>,
    /// How many of them must approve a recovery [default: a majority]
    #[arg(long, value_name = "N", requires = "recovery_key")]
    pub recovery_threshold: Option<usize>,
}

#[derive(Args)]
pub struct FirstKey {
    /// Start from this private key (PKCS#8, OpenSSH, JWK, or a raw, hex or base64 seed); - is stdin
    #[arg(long, value_name = "FILE", requires = "key_id")]
    pub import_key: Option<PathBuf>,
    /// The first key's id, such as pith-v1-2026-05. Later ids keep its prefix
    #[arg(long, value_name = "ID")]
    pub key_id: Option<KeyId>,
    /// Refuse the imported key unless it has this fingerprint, in hex or base32
    #[arg(long, value_name = "FINGERPRINT", requires = "import_key")]
    pub expect_fingerprint: Option<Fingerprint>,
}

#[derive(Args)]
pub struct Serve {
    /// Where to publish the keys and the log [default: http.listen, or 127.0.0.1:8470]
    #[arg(long, value_name = "ADDR")]
    pub http: Option<SocketAddr>,
    /// Believe the clock at start, however far it has jumped. The other replicas then do so too
    #[arg(long)]
    pub accept_clock: bool,
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).multiple(true).args(["file", "log"]))]
pub struct Restore {
    /// A file from `signerd backup`; - is stdin. Leave it out to catch up a store that is already in place
    pub file: Option<PathBuf>,
    /// The newest copy of the published log: a mirror's folder or URL
    #[arg(long, value_name = "URL|DIR")]
    pub log: Option<OsString>,
    /// Only prove that the backup, the seal key and the mirror would work. It is safe beside production
    #[arg(long, requires = "file")]
    pub drill: bool,
    /// Do not ask
    #[arg(long)]
    pub yes: bool,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Reseal {
    /// The new seal key. A random one is written here if the file does not exist
    #[arg(long, value_name = "FILE")]
    pub key_file: Option<PathBuf>,
    /// The new passphrase; - is stdin
    #[arg(long, value_name = "FILE")]
    pub passphrase_file: Option<PathBuf>,
    /// An encryption key in the Vault that the settings name
    #[arg(long, value_name = "NAME")]
    pub vault_key: Option<String>,
    /// A symmetric key in AWS KMS: its ARN, id or alias/NAME
    #[arg(long, value_name = "KEY")]
    pub aws_kms_key: Option<String>,
}

#[derive(Subcommand)]
pub enum Recovery {
    /// Make a request for the holders of the recovery keys to approve. It replaces the signing key and the log's key, whatever else it does
    Prepare(Prepare),
    /// Log the prepared recovery, with enough approvals
    Apply {
        /// Files from `signerctl recovery sign`
        #[arg(required = true, value_name = "APPROVAL")]
        approvals: Vec<PathBuf>,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct Prepare {
    /// Where to write the request; - is stdout
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// The seal key is lost: write a new one where the settings expect it
    #[arg(long)]
    pub new_seal_key: bool,
    /// Keep the log's key, so that witnesses carry on. Only if it has not leaked, and no entry is lost
    #[arg(long, conflicts_with = "new_seal_key")]
    pub keep_log_key: bool,
    /// Believe the clock, however far it has jumped
    #[arg(long)]
    pub accept_clock: bool,
    /// Set this key's cut-off, tighter or looser than it is; may be repeated
    #[arg(long, value_name = "KEY_ID", requires = "reason")]
    pub revoke: Vec<String>,
    /// Why those keys are revoked. It is published for ever
    #[arg(long, value_name = "TEXT", requires = "revoke")]
    pub reason: Option<String>,
    /// Cut off what they logged from this time on [default: keep everything logged]
    #[arg(long, value_name = "TIME", requires = "revoke", value_parser = past_time)]
    pub since: Option<Time>,
    /// Take back the retractions that were made from this time on
    #[arg(long, value_name = "TIME", value_parser = past_time)]
    pub unretract_since: Option<Time>,
    #[command(flatten)]
    pub recovery: RecoveryKeyFiles,
}
