//! Which witnesses must have cosigned a checkpoint, and by when they had (c2sp.org/tlog-policy).

use super::cosignature::{Forged, cosigned_at};
use crate::{
    history::History,
    log::{Checkpoint, NoteKey},
    time::Time,
};

/// Parse it from the text of a policy file.
#[derive(Clone, Debug, PartialEq)]
pub struct WitnessPolicy {
    pub(super) logs: Vec<NoteKey>,
    pub(super) witnesses: Vec<Witness>,
    /// Each has only earlier ones as members.
    pub(super) groups: Vec<Group>,
    /// `None` for `quorum none`.
    pub(super) quorum: Option<Member>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Witness {
    /// What the policy calls it, which need not be its key's name.
    pub name: String,
    pub key: NoteKey,
    pub url: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Group {
    pub threshold: usize,
    pub members: Vec<Member>,
}

/// A position among the witnesses or the groups.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Member {
    Witness(usize),
    Group(usize),
}

/// How a checkpoint stands to a policy. Who else signed it is not asked.
#[derive(Clone, Debug, PartialEq)]
pub enum Quorum {
    /// With no time under `quorum none`.
    Met(Option<Time>),
    Short,
    Forged {
        witness: String,
    },
}

impl WitnessPolicy {
    pub fn witnesses(&self) -> &[Witness] {
        &self.witnesses
    }

    pub fn needs_cosignatures(&self) -> bool {
        self.quorum.is_some()
    }

    /// A policy need not name any log. If it does, the history is to have one of those keys.
    pub fn admits(&self, history: &History) -> bool {
        let is_its_key = |log: &NoteKey| {
            log.name() == history.origin().as_str() && history.log_keys().contains(&log.public())
        };
        self.logs.is_empty() || self.logs.iter().any(is_its_key)
    }

    pub fn quorum_of(&self, checkpoint: &Checkpoint) -> Quorum {
        let mut times = Vec::new();
        for witness in &self.witnesses {
            match cosigned_at(checkpoint, &witness.key) {
                Ok(time) => times.push(time),
                Err(Forged) => {
                    let witness = witness.name.clone();
                    return Quorum::Forged { witness };
                }
            }
        }
        self.quorum_at(&times)
    }

    /// Whether the witnesses that are chosen would be enough.
    pub fn could_be_met_by(&self, is_chosen: impl Fn(&Witness) -> bool) -> bool {
        let time = |witness| is_chosen(witness).then_some(Time::EPOCH);
        let times: Vec<_> = self.witnesses.iter().map(time).collect();
        self.quorum_at(&times) != Quorum::Short
    }

    fn quorum_at(&self, witness_times: &[Option<Time>]) -> Quorum {
        let Some(quorum) = self.quorum else {
            return Quorum::Met(None);
        };
        let time_of = |member: Member, group_times: &[Option<Time>]| match member {
            Member::Witness(position) => witness_times[position],
            Member::Group(position) => group_times[position],
        };
        let mut group_times = Vec::new();
        for group in &self.groups {
            let members = group.members.iter();
            let mut times: Vec<_> = members
                .filter_map(|member| time_of(*member, &group_times))
                .collect();
            times.sort();
            group_times.push(times.get(group.threshold - 1).copied());
        }
        match time_of(quorum, &group_times) {
            Some(time) => Quorum::Met(Some(time)),
            None => Quorum::Short,
        }
    }
}
