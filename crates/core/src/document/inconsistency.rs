//! How a document contradicts itself or its format, and where.

use std::fmt;

/// The deepest path that is kept. A document can nest far deeper than anyone would read.
const MAX_PATH: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Inconsistency {
    /// The members that lead to it, the innermost first.
    pub path: Vec<String>,
    pub contradiction: Contradiction,
}

/// Text from the document is already short and printable.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Contradiction {
    #[error("it is not a JSON object; a document is one object")]
    NotAnObject,
    #[error("it has both event_type and bundle_type, and can be only one")]
    BothTypes,
    #[error("it has no {block}, so it is not signed")]
    NotSigned { block: &'static str },
    #[error("{member} is missing, or is not {shape}")]
    Shape {
        member: &'static str,
        shape: &'static str,
    },
    #[error("{member}: {cause}")]
    Unreadable { member: &'static str, cause: String },
    #[error("{member} is missing; it should be \"{wanted}\"")]
    Missing {
        member: &'static str,
        wanted: String,
    },
    #[error("{member} is {found}, but should be \"{wanted}\"")]
    Differs {
        member: &'static str,
        found: String,
        wanted: String,
    },
    #[error("{member} is {found}, but the signed canonical_record has {signed}")]
    FalseCopy {
        member: String,
        found: String,
        signed: String,
    },
    #[error("it has a {member}, but the record has no metadata.submitted_at to give the year")]
    NoYear { member: &'static str },
    #[error("canonical_record is {subject}, which is never a record")]
    NeverARecord { subject: &'static str },
    #[error("it is not a record")]
    NotARecord,
    #[error("it has no event_type")]
    NotAnEvent,
    #[error("it has the event_id of a different event")]
    RepeatedEventId,
    #[error("event_count should be {0}, the number of events")]
    EventCount(usize),
    #[error("{0} is not the id of an event in the bundle")]
    UnknownEvent(String),
    #[error("current.canonical_record is not the bundle's record")]
    OtherRecord,
    #[error("the {member} in current.{list} differs from its event's")]
    DiffersFromEvent { member: &'static str, list: String },
    #[error("its signatures are nested too deep for its size; flatten the document")]
    TooDeep,
    #[error("an integrity event has its own envelope; sign its payload's digest")]
    OwnEnvelope,
}

impl Inconsistency {
    pub(super) fn inside(mut self, member: &str) -> Self {
        if self.path.len() < MAX_PATH {
            self.path.push(member.into());
        }
        self
    }
}

impl From<Contradiction> for Inconsistency {
    fn from(contradiction: Contradiction) -> Self {
        Self {
            path: Vec::new(),
            contradiction,
        }
    }
}

impl fmt::Display for Inconsistency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for member in self.path.iter().rev() {
            write!(f, "in {member}: ")?;
        }
        self.contradiction.fmt(f)
    }
}

impl std::error::Error for Inconsistency {}
