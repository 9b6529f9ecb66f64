//! One way from a digest to an attestation, and what it claims.

use std::fmt;

use data_encoding::HEXLOWER;
use serde::Serialize;

use crate::digest::Digest;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Path {
    pub steps: Vec<Step>,
    pub attestation: Attestation,
    /// What the steps make of the digest.
    pub message: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Step {
    Append(Vec<u8>),
    Prepend(Vec<u8>),
    Sha256,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Attestation {
    Bitcoin { height: u32 },
    Pending { calendar: String },
}

/// Where an anchor says that it ends. Nothing here has verified it.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum AnchorClaim {
    /// In Bitcoin.
    #[non_exhaustive]
    Block {
        /// The block's height.
        block: u32,
        /// In hex, as Bitcoin's own programs show it.
        merkle_root: String,
    },
    /// At a calendar, which had yet to put it into Bitcoin.
    #[non_exhaustive]
    Pending {
        /// The calendar's URL.
        calendar: String,
        /// What the calendar knows it by, in hex.
        commitment: String,
    },
}

impl Step {
    pub fn apply(&self, message: &[u8]) -> Vec<u8> {
        match self {
            Self::Append(bytes) => [message, bytes].concat(),
            Self::Prepend(bytes) => [bytes, message].concat(),
            Self::Sha256 => Digest::of(message).0.into(),
        }
    }
}

impl Path {
    /// The same path, from further back.
    pub fn after(&self, earlier: &[Step]) -> Self {
        Self {
            steps: [earlier, &self.steps].concat(),
            ..self.clone()
        }
    }

    pub fn block(&self) -> Option<u32> {
        match self.attestation {
            Attestation::Bitcoin { height } => Some(height),
            Attestation::Pending { .. } => None,
        }
    }

    pub fn claim(&self) -> AnchorClaim {
        match &self.attestation {
            Attestation::Bitcoin { height } => {
                let reversed: Vec<_> = self.message.iter().rev().copied().collect();
                AnchorClaim::Block {
                    block: *height,
                    merkle_root: HEXLOWER.encode(&reversed),
                }
            }
            Attestation::Pending { calendar } => AnchorClaim::Pending {
                calendar: calendar.clone(),
                commitment: HEXLOWER.encode(&self.message),
            },
        }
    }
}

impl fmt::Display for AnchorClaim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Block { block, merkle_root } => {
                write!(
                    f,
                    "Bitcoin block {block}, with the Merkle root {merkle_root}"
                )
            }
            Self::Pending { calendar, .. } => write!(f, "a place in the queue of {calendar}"),
        }
    }
}
