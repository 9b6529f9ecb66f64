//! What a run will do, all drawn from its seed: each registry's faults and key changes.

use std::{collections::BTreeMap, env};

use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::{
    deck::{Card, Setup},
    operator::Change,
};

const ROLLOVERS_PER_REVOCATION: usize = 3;

/// For one registry.
pub struct Plan {
    pub setup: Setup,
    pub cards: Vec<Card>,
    pub rollovers: usize,
    pub random: StdRng,
}

/// A number from the environment.
pub fn setting(name: &str, default: usize) -> usize {
    let parse = |text: String| {
        text.parse()
            .unwrap_or_else(|_| panic!("{name} is not a number"))
    };
    env::var(name).map_or(default, parse)
}

impl Plan {
    /// Shares the faults and rollovers out evenly. Registries of one set-up are dealt from one deck.
    pub fn share_out(setups: &[Setup], faults: usize, rollovers: usize) -> Vec<Self> {
        let mut random = StdRng::seed_from_u64(setting("SEED", 1) as u64);
        let share = |total: usize, place: usize| (total + place) / setups.len();
        let mut dealt = BTreeMap::new();
        let plan = |(place, &setup): (usize, &Setup)| {
            let deck = dealt
                .entry(setup)
                .or_insert_with(|| setup.deal(faults, &mut random));
            Self {
                setup,
                cards: deck.drain(..share(faults, place)).collect(),
                rollovers: share(rollovers, place),
                random: StdRng::from_rng(&mut random),
            }
        };
        setups.iter().enumerate().map(plan).collect()
    }

    /// The key changes that start with this fault. They are spread evenly over the run.
    pub fn changes(&mut self, fault: usize) -> Vec<Change> {
        let due = |fault: usize| (fault * self.rollovers).div_ceil(self.cards.len());
        let mut changes = Vec::new();
        for rollover in due(fault)..due(fault + 1) {
            changes.push(if self.random.random() {
                Change::RollOverNow
            } else {
                Change::RollOverInASecond
            });
            if rollover % ROLLOVERS_PER_REVOCATION == 0 {
                changes.push(Change::RevokeTheActiveKey);
            }
        }
        changes
    }
}
