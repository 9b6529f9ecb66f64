//! What replicas know of the witnesses, when to ask them again, and what to tell the operator.

use std::{collections::BTreeMap, time::Duration};

use pith_signer_core::{text::excerpt, time::Time, witness::Witness};
use serde::{Deserialize, Serialize};

use crate::{publish::turns::Shared, store::Duty};

/// Public witnesses expect at most one request a second.
const AFTER_A_KEY_CHANGE: Duration = Duration::from_secs(1);
/// So that the newest cosignatures show an idle log to be alive.
const IN_ANY_CASE: Duration = Duration::from_secs(3600);

/// Of the last round.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Rounds {
    pub size: u64,
    pub statements: u64,
    pub lacked_quorum: bool,
    /// By verifier key.
    pub witnesses: BTreeMap<String, Standing>,
    /// The hour since 1970 in which a checkpoint last met the quorum.
    pub hour: u64,
    /// That checkpoint's size and witnessed time.
    pub witnessed: Option<(u64, Time)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Standing {
    /// Of the last checkpoint that it cosigned.
    pub size: u64,
    pub problem: Option<String>,
}

#[derive(Clone, Default, PartialEq)]
pub struct WitnessReport {
    /// Each that has been asked, and whether it cosigned.
    pub witnesses: Vec<(String, bool)>,
    pub has_quorum: bool,
    pub witnessed: Option<(u64, Time)>,
    pub warnings: Vec<String>,
}

/// The log as this replica has it, and the settings.
pub struct Occasion<'a> {
    pub size: u64,
    pub statements: u64,
    pub witnesses: &'a [&'a Witness],
    pub every: Duration,
}

impl Shared for Rounds {
    const DUTY: Duty = Duty::Witnessing;
    /// Two requests of 5 s each.
    const MAX_ROUND: Duration = Duration::from_secs(12);
}

impl Rounds {
    pub fn is_due(&self, occasion: &Occasion, elapsed: Duration) -> bool {
        // This replica has yet to see what another has had cosigned.
        if occasion.size < self.size {
            return false;
        }
        let has_cosigned = |witness: &&Witness| {
            self.standing(witness)
                .is_some_and(|standing| standing.problem.is_none())
        };
        let is_up_to_date = occasion.size == self.size
            && !self.lacked_quorum
            && occasion.witnesses.iter().all(has_cosigned);
        let pause = if occasion.statements != self.statements {
            AFTER_A_KEY_CHANGE
        } else if is_up_to_date {
            IN_ANY_CASE
        } else {
            occasion.every.min(IN_ANY_CASE)
        };
        elapsed >= pause
    }

    pub fn standing(&self, witness: &Witness) -> Option<&Standing> {
        self.witnesses.get(&witness.key.to_string())
    }

    pub fn report(&self, witnesses: &[&Witness]) -> WitnessReport {
        let mut report = WitnessReport {
            has_quorum: !self.lacked_quorum && self.witnessed.is_some(),
            witnessed: self.witnessed,
            ..WitnessReport::default()
        };
        if self.lacked_quorum {
            let warning = "too few witnesses cosign for the quorum, so new signatures are undecided under the policy";
            report.warnings.push(warning.into());
        }
        for witness in witnesses {
            let Some(Standing { problem, .. }) = self.standing(witness) else {
                continue;
            };
            let name = excerpt(&witness.name);
            let warning = problem.as_ref();
            let warning = warning.map(|problem| format!("the witness `{name}` {problem}"));
            report.warnings.extend(warning);
            report
                .witnesses
                .push((witness.name.clone(), problem.is_none()));
        }
        report
    }
}

#[cfg(test)]
mod tests {
    use pith_signer_core::log::{KeyType, NoteKey};
    use pith_signer_secrets::private_key::PrivateKey;

    use super::*;

    /// After a round at size 5, with two statements: the seconds until the next.
    fn pause(size: u64, statements: u64, problem: Option<&str>) -> Option<u64> {
        let public = PrivateKey::from_seed(&[9; 32]).public();
        let witness = Witness {
            name: "one".into(),
            key: NoteKey::new("one", KeyType::Witness, public).unwrap(),
            url: None,
        };
        let standing = Standing {
            size: 5,
            problem: problem.map(String::from),
        };
        let rounds = Rounds {
            size: 5,
            statements: 2,
            witnesses: [(witness.key.to_string(), standing)].into(),
            ..Rounds::default()
        };
        let occasion = Occasion {
            size,
            statements,
            witnesses: &[&witness],
            every: Duration::from_secs(10),
        };
        (0..10_000).find(|seconds| rounds.is_due(&occasion, Duration::from_secs(*seconds)))
    }

    #[test]
    fn witnesses_are_asked_after_growth_soon_after_a_key_change_and_hourly() {
        assert_eq!(pause(6, 2, None), Some(10));
        assert_eq!(pause(6, 3, None), Some(1));
        assert_eq!(pause(5, 2, None), Some(3600));
        assert_eq!(pause(5, 2, Some("is down")), Some(10));
    }

    #[test]
    fn a_replica_that_is_behind_the_last_round_does_not_ask() {
        assert_eq!(pause(4, 2, Some("is down")), None);
    }
}
