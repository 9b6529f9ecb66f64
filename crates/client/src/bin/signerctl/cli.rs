//! The command line.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use clap::{ArgGroup, Args, Parser, Subcommand, ValueEnum};
use pith_signer_core::{
    digest::Digest,
    pin::Pin,
    time::{Time, parse_duration},
};
use pith_signer_terminal::past_time;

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
pub enum Key {
    /// List every key, with its status and window
    List {
        /// Read this key document instead of asking the daemon
        #[arg(long, value_name = "FILE|URL")]
        keys: Option<PathBuf>,
    },
    /// Schedule a rollover to a new key
    Rotate(Rotate),
    /// Call off the pending rollover. Its key is never used
    Cancel(Consent),
    /// Cut off a leaked key. If it is the active one, a new key takes over at once
    Revoke(Revoke),
    /// Print a public key for other tools
    Export {
        /// The key's id or fingerprint
        key_id: String,
        /// SubjectPublicKeyInfo in PEM, or a JSON Web Key
        #[arg(long, default_value = "pem")]
        format: KeyFormat,
        /// Read this key document instead of asking the daemon
        #[arg(long, value_name = "FILE|URL")]
        keys: Option<PathBuf>,
    },
    /// Save the key document, if it extends the one saved before
    Fetch {
        /// The registry's site, or a mirror
        url: PathBuf,
        /// The saved key document; - is stdout
        #[arg(long, value_name = "FILE")]
        out: PathBuf,
        /// Require this key fingerprint or statement hash in the key history
        #[arg(long, value_name = "PIN")]
        trust: Option<Pin>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum KeyFormat {
    Pem,
    Jwk,
}

#[derive(Args)]
pub struct Consent {
    /// Do not ask
    #[arg(long)]
    pub yes: bool,
    /// Act only if the history has N statements, so that a script that is run twice acts once
    #[arg(long, value_name = "N")]
    pub expect_sequence: Option<u64>,
}

#[derive(Args)]
#[command(group = ArgGroup::new("when").required(true).args(["at", "lead", "now"]))]
pub struct Rotate {
    /// At this time, such as 2027-01-15 (midnight UTC) or "2027-01-15 09:30 +01:00"
    #[arg(long, value_name = "TIME", value_parser = Time::typed)]
    pub at: Option<Time>,
    /// After this long, such as 14d or 36h
    #[arg(long = "in", value_name = "DURATION", value_parser = parse_duration)]
    pub lead: Option<Duration>,
    /// At once. Auditors must fetch the key document again
    #[arg(long)]
    pub now: bool,
    /// Allow a lead shorter than min_lead
    #[arg(long)]
    pub force: bool,
    /// Show the effect, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct Revoke {
    /// The key's id or fingerprint
    pub key_id: String,
    /// Why. It is published for ever
    #[arg(long, value_name = "TEXT")]
    pub reason: String,
    /// Also cut off what was logged from this time on, for a daemon that was misused
    #[arg(long, value_name = "TIME", value_parser = past_time)]
    pub since: Option<Time>,
    /// Show the effect, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub consent: Consent,
}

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

#[derive(Subcommand)]
pub enum Token {
    /// Write a new token to a file, and print its caller's entry for the settings
    New {
        /// The caller's name
        name: String,
        /// Its permissions, with commas between. `digest` amounts to record, event and bundle too
        #[arg(long, value_name = "LIST", required = true, value_delimiter = ',', value_parser = ["record", "event", "bundle", "digest", "admin"])]
        allow: Vec<String>,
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
