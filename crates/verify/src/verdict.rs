//! What was found in one document.

use pith_signer_core::{
    anchor::AnchorClaim, document::Inspection, history::Status, key_id::KeyId,
    public_key::Fingerprint, time::Time,
};
use serde::{Serialize, Serializer, ser::SerializeStruct};

use crate::{
    problem::{Outcome, Problem},
    warning::Warning,
};

/// What was found in one document. Only verifying makes one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Verdict {
    /// `None` if the document cannot be read, or contradicts itself.
    pub(crate) inspection: Option<Inspection>,
    pub(crate) signatures: Vec<Signature>,
    pub(crate) problems: Vec<Problem>,
    pub(crate) warnings: Vec<Warning>,
}

/// A signature that one of the registry's keys did make, and that no cut-off voids.
/// Times are UTC in RFC 3339, with six decimals.
#[derive(Clone, Debug)]
pub struct Signature {
    pub(crate) place: String,
    pub(crate) key_id: KeyId,
    pub(crate) fingerprint: Fingerprint,
    pub(crate) key_status: Status,
    pub(crate) claimed_at: Option<Time>,
    pub(crate) logged: Logged,
    pub(crate) witnessed_at: Option<Time>,
    pub(crate) anchors: Vec<AnchorClaim>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Logged {
    At(Time),
    No,
    Unknown,
}

impl Verdict {
    /// For a problem that keeps the document from being looked at.
    pub(crate) fn of_problem(problem: Problem) -> Self {
        Self {
            inspection: None,
            signatures: Vec::new(),
            problems: vec![problem],
            warnings: Vec::new(),
        }
    }

    /// The verdict in one word. It is [`Outcome::Valid`] only if there is no problem.
    pub fn outcome(&self) -> Outcome {
        let outcomes = self.problems.iter().map(Problem::outcome);
        outcomes.max().unwrap_or(Outcome::Valid)
    }

    /// Whether every check was made, and passed.
    pub fn is_valid(&self) -> bool {
        self.problems.is_empty()
    }

    /// Why it is not valid.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// What else a reader should know.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The signatures that hold, the document's own first. They alone do not make it valid.
    pub fn signatures(&self) -> &[Signature] {
        &self.signatures
    }

    /// `record`, `event`, `bundle`, `integrity event`, `receipt` or `signature`.
    pub fn kind(&self) -> Option<String> {
        Some(self.inspection.as_ref()?.kind.to_string())
    }

    /// The digest that the document's own signature is over, in hex.
    pub fn sha256(&self) -> Option<String> {
        Some(self.inspection.as_ref()?.digest.to_string())
    }

    /// The Pith number, if the document states one.
    pub fn pith_number(&self) -> Option<&str> {
        self.inspection.as_ref()?.pith_number.as_deref()
    }

    /// The signatures inside that are by others than the registry.
    pub fn unchecked(&self) -> &[String] {
        self.inspection
            .as_ref()
            .map_or(&[], |inspection| &inspection.unchecked)
    }

    /// The members that anyone could have changed, such as a record's title.
    pub fn not_signed(&self) -> &[String] {
        self.inspection
            .as_ref()
            .map_or(&[], |inspection| &inspection.uncovered)
    }

    #[doc(hidden)]
    pub fn inspection(&self) -> Option<&Inspection> {
        self.inspection.as_ref()
    }
}

/// As `signerctl verify --json` prints it. Members may be added.
impl Serialize for Signature {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut members = serializer.serialize_struct("Signature", 9)?;
        members.serialize_field("place", self.place())?;
        members.serialize_field("key_id", self.key_id())?;
        members.serialize_field("fingerprint", &self.fingerprint())?;
        members.serialize_field("key_status", &self.key_status())?;
        members.serialize_field("claimed_at", &self.claimed_at())?;
        members.serialize_field("logged", &self.logged())?;
        members.serialize_field("logged_at", &self.logged_at())?;
        members.serialize_field("witnessed_at", &self.witnessed_at())?;
        members.serialize_field("anchors", self.anchors())?;
        members.end()
    }
}

impl Signature {
    /// Where it is in the document, such as `events[0].signature`.
    pub fn place(&self) -> &str {
        &self.place
    }

    /// The id of the key that made it.
    pub fn key_id(&self) -> &str {
        self.key_id.as_str()
    }

    /// That key's fingerprint, in hex.
    pub fn fingerprint(&self) -> String {
        self.fingerprint.to_string()
    }

    /// `next`, `active`, `retired` or `revoked`.
    pub fn key_status(&self) -> String {
        self.key_status.to_string()
    }

    /// The time that the document gives. No signature covers it.
    pub fn claimed_at(&self) -> Option<String> {
        self.claimed_at.map(|time| time.to_string())
    }

    /// Whether it is in the log. `None` if no log or proof could tell.
    pub fn logged(&self) -> Option<bool> {
        match self.logged {
            Logged::At(_) => Some(true),
            Logged::No => Some(false),
            Logged::Unknown => None,
        }
    }

    /// The time of its log entry.
    pub fn logged_at(&self) -> Option<String> {
        match self.logged {
            Logged::At(time) => Some(time.to_string()),
            Logged::No | Logged::Unknown => None,
        }
    }

    /// The earliest time by which the policy's quorum of witnesses is shown to have seen it.
    pub fn witnessed_at(&self) -> Option<String> {
        self.witnessed_at.map(|time| time.to_string())
    }

    /// Where its anchors say that they end. Check a block's Merkle root against a Bitcoin node.
    pub fn anchors(&self) -> &[AnchorClaim] {
        &self.anchors
    }
}
