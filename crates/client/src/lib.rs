//! A client for the pith-signer daemon. It retries what is safe to retry and fails over between
//! replicas, so a builder notices neither a rollover nor a restart.
//!
//! ```no_run
//! use pith_signer_client::{Client, Options, Purpose, SignRequest};
//!
//! # async fn build() -> Result<(), pith_signer_client::Error> {
//! let client = Client::new(Options::from_env())?;
//! let signed = client.sign(SignRequest::document(Purpose::Receipt, r#"{"title": "Hello"}"#)).await?;
//! println!("entry {}: {}", signed.log_index, signed.document_json);
//! # Ok(())
//! # }
//! ```
//!
//! The default feature `cli` builds `signerctl`. Turn it off to leave out all that only that needs.
#![warn(missing_docs)]

mod client;
mod error;
mod options;
mod transport;

pub use client::Client;
pub use error::Error;
pub use options::Options;
pub use pith_signer_proto::{Purpose, ReceiptOptions, Refusal, SignRequest, SignResponse};
#[doc(hidden)]
pub use transport::Transport;
