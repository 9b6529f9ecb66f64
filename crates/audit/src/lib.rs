//! Reads a pith-signer registry's public log, from its site or from a mirror: audits it, mirrors it,
//! finds proofs in it, and compares two views of it. It is what `signerctl log` runs.
//!
//! ```
//! use pith_signer_audit::{Audit, Site};
//! use pith_signer_verify::{Evidence, Policy, Trust, Verifier};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let example = pith_signer_fixtures::Example::new();
//! # let folder = tempfile::tempdir()?;
//! # let location = folder.path().join("site");
//! # example.registry.publish(&location);
//! # let mirror = folder.path().join("mirror");
//! # let pin = example.pin;
//! # let record = example.record;
//! // A URL such as https://registry.example, or a mirror's folder.
//! let site = Site::at(location)?;
//! let trust = Trust::parse(site.key_document()?.text())?.pinned(pin.parse()?)?;
//!
//! let report = Audit::new(&site).trust(&trust).mirror(&mirror).run()?;
//! assert_eq!(report.new_entries(), report.log_size());
//!
//! let evidence = Evidence::new().with_log(Site::at(&mirror)?.log()?);
//! let verdict = Verifier::new(trust.clone(), evidence, Policy::default()).verify(&record);
//! assert!(verdict.is_valid());
//!
//! // A proof that is kept with the record stands in for the log.
//! # let sha256 = verdict.sha256().unwrap().parse::<pith_signer_core::digest::Digest>()?.0;
//! let proof = site.log()?.proof(sha256)?.ok_or("it is not in the log")?;
//! let evidence = Evidence::new().with_proofs(&proof)?;
//! assert!(Verifier::new(trust, evidence, Policy::default()).verify(&record).is_valid());
//! # Ok(())
//! # }
//! ```
//!
//! Every call blocks, so on an async runtime make it through `spawn_blocking`, or it may panic. Of the four kinds of
//! [`Error`], only [`Error::Misbehaviour`] says anything against the registry.
//!
//! What these pages show is supported API. Values of other types inside an error may be printed,
//! and the rest of those types may change.
#![warn(missing_docs)]

#[doc(hidden)]
mod archive;
mod audit;
mod compare;
mod entries;
mod error;
mod evidence;
mod index;
#[doc(hidden)]
mod listing;
#[doc(hidden)]
mod lists;
mod log;
mod markers;
mod mirror;
mod mirror_lists;
mod mirror_page;
mod other_view;
mod proxy;
mod published;
#[doc(hidden)]
mod remote;
mod report;
mod retry;
mod site;
mod tiles;
mod vouchers;
#[doc(hidden)]
pub mod watch;
mod web;
mod witnessed;

pub use audit::Audit;
pub use compare::{Comparison, LogView, Relation, compare};
pub use error::{Error, LocalError, Misbehaviour, Outage, Undecided};
pub use evidence::known_forks;
pub use log::PublishedLog;
pub use published::KeyDocument;
pub use report::{Report, Retraction, Statement};
pub use site::Site;

/// For `signerd` and `signerctl`, and not supported API.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        archive::{Archive, Divergence, Held, divergence},
        entries::audit_entries,
        evidence::how_to_check,
        listing::Listing,
        lists::Lists,
        published::Published,
        remote::{Remote, RemoteError, Reply},
        site::is_url,
        web::NOT_LOGGED_HEADER,
    };
}
