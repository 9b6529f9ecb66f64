//! What a run did and measured, summed over its registries.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use crate::{deck::Fault, load::Delays};

#[derive(Default)]
pub struct Tally {
    /// How often each was done, and the worst that it caused.
    faults: BTreeMap<Fault, (usize, Delays)>,
    /// The positions in a commit at which a link went silent, and how many there are.
    pub messages_hit: BTreeSet<usize>,
    pub messages: usize,
    pub writes_dropped: usize,
    pub rollovers: usize,
    pub revocations: usize,
    pub signatures: usize,
    pub unanswered: usize,
    pub checkpoints: usize,
    pub failed_calls: usize,
}

impl Tally {
    pub fn count(&mut self, fault: Fault, times: usize, delays: Delays) {
        let (count, worst) = self.faults.entry(fault).or_default();
        *count += times;
        worst.pause = worst.pause.max(delays.pause);
        worst.call = worst.call.max(delays.call);
    }

    pub fn add(&mut self, other: Self) {
        for (fault, (times, delays)) in other.faults {
            self.count(fault, times, delays);
        }
        self.messages_hit.extend(other.messages_hit);
        self.messages = self.messages.max(other.messages);
        self.writes_dropped += other.writes_dropped;
        self.rollovers += other.rollovers;
        self.revocations += other.revocations;
        self.signatures += other.signatures;
        self.unanswered += other.unanswered;
        self.checkpoints += other.checkpoints;
        self.failed_calls += other.failed_calls;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:33}longest pause   slowest call", "")?;
        for (fault, (count, worst)) in &self.faults {
            let name = format!("{fault:?}");
            let pause = worst.pause.as_secs_f64();
            let call = worst.call.as_secs_f64();
            writeln!(f, "{count:>9}  {name:22}{pause:>11.1} s{call:>13.1} s")?;
        }
        let mut line = |count: usize, what: &str| writeln!(f, "{count:>9}  {what}");
        if self.messages > 0 {
            let what = format!("of a commit's {} messages met a black hole", self.messages);
            line(self.messages_hit.len(), &what)?;
        }
        if self.faults.contains_key(&Fault::PowerCut) {
            line(self.writes_dropped, "writes dropped")?;
        }
        line(self.rollovers, "rollovers")?;
        line(self.revocations, "revocations of the active key")?;
        line(self.signatures, "signatures received, all in the log")?;
        line(self.unanswered, "logged, but the reply was lost")?;
        line(
            self.checkpoints,
            "checkpoints seen, all prefixes of the log",
        )?;
        line(self.failed_calls, "failed calls")
    }
}
