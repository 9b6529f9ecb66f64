//! Outsiders who cosign checkpoints: their cosignatures, the policy that counts them, and the request
//! that asks for one.

mod cosignature;
mod policy;
mod policy_file;
mod request;

pub use cosignature::{Forged, cosign, cosigned_at};
pub use policy::{Quorum, Witness, WitnessPolicy};
pub use policy_file::PolicyError;
pub use request::AddCheckpoint;
