//! The calendars in the settings, and the two requests that they take. No other is ever contacted.

use std::time::Duration;

use pith_signer_audit::{
    LocalError,
    internal::{Remote, RemoteError},
};
use pith_signer_core::{
    anchor::{Commitment, Stamp},
    log::{Head, Malformed},
};

use crate::settings;

/// As for the stock client.
const MAX_REPLY_BYTES: usize = 10_000;

pub struct Calendars {
    pub(super) members: Vec<Calendar>,
    pub(super) every: Duration,
}

pub(super) struct Calendar {
    pub name: String,
    remote: Remote,
}

#[derive(Debug, thiserror::Error)]
#[error("item {position} of anchors.calendars: {cause}")]
pub struct CalendarError {
    position: usize,
    cause: LocalError,
}

/// Each continues a sentence that starts with the calendar's name.
#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("{0}")]
    Remote(#[from] RemoteError),
    #[error("refused ({0})")]
    Status(String),
    #[error("sent a reply that is of no use: {0}")]
    Malformed(#[from] Malformed),
}

impl Calendars {
    pub fn load(settings: &settings::Anchors) -> Result<Self, CalendarError> {
        let mut members: Vec<Calendar> = Vec::new();
        for (url, position) in settings.calendars.iter().zip(1..) {
            let remote = Remote::new(url, MAX_REPLY_BYTES);
            let remote = remote.map_err(|cause| CalendarError { position, cause })?;
            let name = remote.name();
            if members.iter().all(|member| member.name != name) {
                members.push(Calendar { name, remote });
            }
        }
        Ok(Self {
            members,
            every: settings.every(),
        })
    }

    pub fn count(&self) -> usize {
        self.members.len()
    }
}

impl Calendar {
    pub fn stamp(&self, head: Head) -> Result<Stamp, Refusal> {
        let root = head.root.0.into();
        let reply = self
            .remote
            .post("digest", "application/octet-stream", root)?;
        match reply.status {
            200 => Ok(Stamp::from_reply(head, &reply.body)?),
            _ => Err(Refusal::Status(reply.describe())),
        }
    }

    /// The reply with which `stamp` can be upgraded, or `None` while Bitcoin does not have the commitment.
    pub fn upgrade(
        &self,
        stamp: &Stamp,
        commitment: &Commitment,
    ) -> Result<Option<Vec<u8>>, Refusal> {
        let reply = self
            .remote
            .get(&format!("timestamp/{}", commitment.in_hex()))?;
        match reply.status {
            200 => {
                let is_in_bitcoin = stamp.clone().upgrade(commitment, &reply.body)?;
                Ok(is_in_bitcoin.then_some(reply.body))
            }
            404 => Ok(None),
            _ => Err(Refusal::Status(reply.describe())),
        }
    }
}
