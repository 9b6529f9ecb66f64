//! The arguments of `signerctl log`.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use clap::{ArgGroup, Args, Subcommand};
use pith_signer_core::{
    digest::Digest,
    pin::Pin,
    time::{Time, parse_duration},
};
use pith_signer_terminal::past_time;

#[derive(Subcommand)]
pub enum Log {
    /// Check the whole log and key history, from public data alone
    Audit(Audit),
    /// Audit for ever, and print one event a line. With a key, be a witness too
    Watch(Watch),
    /// Print a proof that each signature in a document is in the log
    Proof(Proof),
    /// Say whether two views of the log can both be true
    Compare(Compare),
    /// List log entries. The daemon also gives their callers
    List(List),
    /// Withdraw the signatures that a leaked token made, and leave their key good
    Retract(Retract),
    /// Log the signatures that the imported key made before the daemon held it
    Adopt {
        /// Receipts, records, events, bundles or integrity events: one, an array, JSON Lines or a stream; - is stdin
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Do not ask
        #[arg(long)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct Audit {
    /// The registry's site, or a mirror
    #[arg(value_name = "URL|DIR")]
    pub log: PathBuf,
    /// A key document that the log's must extend
    #[arg(long, value_name = "FILE|URL")]
    pub keys: Option<PathBuf>,
    /// Require this key fingerprint or statement hash in the key history
    #[arg(long, value_name = "PIN")]
    pub trust: Option<Pin>,
    /// Keep a copy here, which a static web server can serve. A later run reads only what is new
    #[arg(long, value_name = "DIR")]
    pub mirror: Option<PathBuf>,
    /// Require that a quorum of these witnesses has cosigned all of the log. It is your own C2SP policy file
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
}

#[derive(Args)]
pub struct Watch {
    /// The registry's site, or a mirror
    #[arg(value_name = "URL|DIR")]
    pub log: PathBuf,
    /// Keep the audited copy here, with what has been reported and cosigned
    #[arg(long, value_name = "DIR")]
    pub mirror: PathBuf,
    /// A key document that the log's must extend
    #[arg(long, value_name = "FILE|URL")]
    pub keys: Option<PathBuf>,
    /// Require this key fingerprint or statement hash in the key history
    #[arg(long, value_name = "PIN")]
    pub trust: Option<Pin>,
    /// Report when these witnesses' quorum is lost, or their times contradict the log's
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// The pause between audits
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = parse_duration)]
    pub every: Duration,
    /// How long an outage, a stale file or a missing quorum may last before it is an event
    #[arg(long, value_name = "DURATION", default_value = "2m", value_parser = parse_duration)]
    pub grace: Duration,
    /// Report a log that has shown no new entry or quorum for this long
    #[arg(long, value_name = "DURATION", default_value = "1d", value_parser = parse_duration)]
    pub stalled_after: Duration,
    /// Serve Prometheus metrics here, such as 127.0.0.1:8474
    #[arg(long, value_name = "ADDR")]
    pub metrics: Option<SocketAddr>,
    /// Post each event as JSON to the URL in this file
    #[arg(long, value_name = "FILE")]
    pub webhook_file: Option<PathBuf>,
    /// Cosign what has been audited, with this key from `signerctl witness keygen`
    #[arg(long, value_name = "FILE", requires = "listen")]
    pub witness_key: Option<PathBuf>,
    /// The witness's record of what it has cosigned [default: the key's file, with .state added]
    #[arg(long, value_name = "FILE", requires = "witness_key")]
    pub witness_state: Option<PathBuf>,
    /// Take the registry's requests to cosign here, such as 127.0.0.1:8473
    #[arg(long, value_name = "ADDR", requires = "witness_key")]
    pub listen: Option<SocketAddr>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).args(["file", "digest"]))]
pub struct Proof {
    /// Signed documents, or a SHA-256 digest; - is stdin
    #[arg(value_name = "FILE|HEX")]
    pub file: Option<PathBuf>,
    /// Prove the earliest entry with this SHA-256 digest
    #[arg(long, value_name = "HEX")]
    pub digest: Option<Digest>,
    /// The registry's site, or a mirror [default: the site in the daemon's key document]
    #[arg(long, value_name = "URL|DIR")]
    pub log: Option<PathBuf>,
    /// Also print a proof that meets this witness policy
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
}

#[derive(Args)]
#[command(
    after_help = "Exit status: 0 one extends the other; 1 a fork; 3 the hashes in hand cannot tell."
)]
pub struct Compare {
    /// A site, a mirror, a checkpoint or a file of proofs
    #[arg(value_name = "A")]
    pub first: PathBuf,
    /// Another
    #[arg(value_name = "B")]
    pub second: PathBuf,
    /// A key document, to check the signatures on checkpoints and proofs
    #[arg(long, value_name = "FILE|URL")]
    pub keys: Option<PathBuf>,
}

#[derive(Args)]
pub struct List {
    /// Read the registry's site or a mirror, instead of asking the daemon
    #[arg(long, value_name = "URL|DIR", conflicts_with = "caller")]
    pub log: Option<PathBuf>,
    /// Only this key's
    #[arg(long, value_name = "KEY_ID")]
    pub key: Option<String>,
    /// Only those from this time on, such as 2027-01-15 or 2h
    #[arg(long, value_name = "TIME", value_parser = past_time)]
    pub since: Option<Time>,
    /// Only those before this time
    #[arg(long, value_name = "TIME", value_parser = past_time)]
    pub until: Option<Time>,
    /// Only this caller's
    #[arg(long, value_name = "NAME")]
    pub caller: Option<String>,
    /// Only those with this SHA-256 digest
    #[arg(long, value_name = "HEX")]
    pub digest: Option<Digest>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("what").required(true).args(["caller", "digest"]))]
pub struct Retract {
    /// What this caller alone had signed
    #[arg(long, value_name = "NAME", requires = "since")]
    pub caller: Option<String>,
    /// From this time on, such as 2027-01-15T09:30:00Z or 2h
    #[arg(long, value_name = "TIME", conflicts_with = "digest", value_parser = past_time)]
    pub since: Option<Time>,
    /// Before this time
    #[arg(long, value_name = "TIME", conflicts_with = "digest", value_parser = past_time)]
    pub until: Option<Time>,
    /// Spare the builder's own: its signed documents, or their digests, one a line; - is stdin
    #[arg(long, value_name = "FILE", conflicts_with = "digest")]
    pub except: Option<PathBuf>,
    /// Every signature over these SHA-256 digests, whoever asked for it
    #[arg(long, value_name = "HEX", num_args = 1..)]
    pub digest: Vec<Digest>,
    /// Why. It is published for ever
    #[arg(long, value_name = "TEXT")]
    pub reason: String,
    /// Show the effect, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Do not ask
    #[arg(long)]
    pub yes: bool,
}
