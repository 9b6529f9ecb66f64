//! The arguments of `signerctl key`.

use std::{path::PathBuf, time::Duration};

use clap::{ArgGroup, Args, Subcommand, ValueEnum};
use pith_signer_core::{
    pin::Pin,
    time::{Time, parse_duration},
};
use pith_signer_terminal::past_time;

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
