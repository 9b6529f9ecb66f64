//! Gives the verdict on a Pith record, event, bundle or receipt. It is the verdict of
//! `signerctl verify`, and it does no I/O and reads no clock.
//!
//! ```
//! use pith_signer_verify::{Evidence, Outcome, Policy, Trust, Verifier};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let example = pith_signer_fixtures::Example::new();
//! # let key_document = example.key_document;
//! # let pin = example.pin;
//! # let record = example.record;
//! # let proof = example.proof;
//! let trust = Trust::parse(&key_document)?.pinned(pin.parse()?)?;
//! let evidence = Evidence::new().with_proofs(&proof)?;
//! let verifier = Verifier::new(trust, evidence, Policy::default());
//!
//! let verdict = verifier.verify(&record);
//! assert_eq!(verdict.outcome(), Outcome::Valid);
//! assert!(verdict.signatures()[0].logged_at().is_some());
//!
//! let altered = verifier.verify(&record.replace("Hello", "Goodbye"));
//! assert_eq!(altered.outcome(), Outcome::NotValid);
//! println!("{}", altered.problems()[0]);
//! # Ok(())
//! # }
//! ```
//!
//! `pith-signer-audit` reads a registry's site or a mirror, for [`Evidence::with_log`].
//! [`Policy::require_witnesses`] asks for cosignatures, and an [`EvidenceFile`] brings its own proofs.
//!
//! Without the default feature `aws-lc`, the crate compiles no C and verifies with ed25519-dalek.
//!
//! What these pages show is supported API. Values of other types inside them, such as a key id in a
//! [`Problem`], may be printed, compared and cloned, and the rest of those types may change.
#![warn(missing_docs)]

mod evidence;
mod evidence_file;
mod forks;
mod freshness;
#[doc(hidden)]
pub mod log;
mod memo;
mod policy;
mod problem;
mod proofs;
mod signature;
mod trust;
mod verdict;
mod verifier;
mod warning;
mod witnessing;

pub use evidence::{AnchorError, Evidence, ProofsError};
pub use evidence_file::EvidenceFile;
#[doc(inline)]
pub use pith_signer_core::anchor::AnchorClaim;
#[doc(inline)]
pub use pith_signer_core::pin::{Pin, PinError};
pub use policy::{Policy, Witnesses, WitnessesError};
pub use problem::{FalseProof, Outcome, Problem, SignatureProblem};
pub use trust::{KeysError, Trust};
pub use verdict::{Signature, Verdict};
pub use verifier::Verifier;
pub use warning::{UselessProof, Warning};
