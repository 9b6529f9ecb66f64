//! One thing that has happened to a watched log.

use std::fmt;

use pith_signer_core::time::Time;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    /// Counts from 1 in each mirror.
    pub id: u64,
    /// When the watcher noticed it.
    pub time: Time,
    pub event: String,
    pub message: String,
    #[serde(flatten)]
    pub details: Map<String, Value>,
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, time, .. } = self;
        write!(f, "{time} #{id} {}: {}", self.event, self.message)
    }
}
