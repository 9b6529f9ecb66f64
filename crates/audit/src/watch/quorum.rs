//! Watches the witnesses: whether they keep up with the log, and whether its times agree with theirs.

use std::{path::Path, time::Duration};

use pith_signer_core::{
    log::Checkpoint,
    time::{Time, describe},
    witness::{Quorum, WitnessPolicy},
};
use serde_json::json;

use super::journal::Memory;
use crate::{
    error::Error, lists::Lists, published::Published, report::CLOCK_TOLERANCE, site::Site,
};

/// A daemon asks hourly, even if its log has not grown.
const MAX_SILENCE: Duration = Duration::from_secs(2 * 3600);

/// The oldest size that the log was seen to have and no quorum covers, with when it was seen.
#[derive(Default)]
pub struct Lag(Option<(u64, Time)>);

/// An entry that is dated well before a time at which witnesses saw the log without it.
pub struct Backdated {
    index: u64,
    dated: Time,
    witnessed_at: Time,
}

impl Lag {
    /// For how long something has gone unwitnessed, if anything has. `witnessed` is a size and a time.
    pub fn note(&mut self, size: u64, witnessed: Option<(u64, Time)>, now: Time) -> Duration {
        let covered = witnessed.map_or(0, |(size, _)| size);
        self.0.take_if(|(waiting, _)| *waiting <= covered);
        if covered < size {
            self.0.get_or_insert((size, now));
        }
        let waited = self.0.map(|(_, since)| now.since(since));
        let overdue = witnessed.map(|(_, time)| now.since(time.plus(MAX_SILENCE)));
        waited.max(overdue).unwrap_or_default()
    }
}

/// Of the entries that `memory` has not dated. The first entry that a checkpoint lacks is the
/// earliest of them, so only that one is looked at.
pub fn find_backdated(
    mirror: &Path,
    published: &Published,
    policy: &WitnessPolicy,
    memory: &Memory,
) -> Result<Vec<Backdated>, Error> {
    let own = Site::in_folder(mirror);
    let size = published.head().size;
    let undated = memory.dated..size;
    if undated.is_empty() {
        return Ok(Vec::new());
    }
    let mut lists = Lists::<Checkpoint>::new(&own, size);
    let mut listed = lists.settled(undated.start.saturating_sub(1))?;
    listed.extend_from_slice(lists.recent()?);
    listed.retain(|checkpoint| undated.contains(&checkpoint.head().size));
    let sighting = |checkpoint: &Checkpoint| match policy.quorum_of(checkpoint) {
        Quorum::Met(Some(time)) => Some((checkpoint.head().size, time)),
        _ => None,
    };
    let mut sightings: Vec<_> = listed.iter().filter_map(sighting).collect();
    sightings.extend(memory.witnessed.filter(|(size, _)| undated.contains(size)));
    // For each size, the latest time.
    sightings.sort_by_key(|&(size, time)| (size, std::cmp::Reverse(time)));
    sightings.dedup_by_key(|(size, _)| *size);

    let mut found = Vec::new();
    for (index, witnessed_at) in sightings {
        let dated = own.entry(index, size)?.time;
        if witnessed_at.since(dated) > CLOCK_TOLERANCE {
            found.push(Backdated {
                index,
                dated,
                witnessed_at,
            });
        }
    }
    Ok(found)
}

impl Backdated {
    pub fn tell(&self, memory: &mut Memory, now: Time) {
        let Self {
            index,
            dated,
            witnessed_at,
        } = *self;
        let message = format!(
            "entry {index} is dated {dated}, yet {} later a quorum cosigned the log without it. This is a warning and no evidence, since a clock may be wrong",
            describe(witnessed_at.since(dated))
        );
        let details =
            json!({ "log_index": index, "logged_at": dated, "witnessed_at": witnessed_at });
        memory.add_event(now, "backdated", &message, details);
    }
}
