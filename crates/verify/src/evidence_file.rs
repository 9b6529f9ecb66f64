//! The verdict on an evidence file, whose presenter supplies the key history as well as the proofs.

use std::ops::Range;

use pith_signer_core::{
    evidence_file::{Contents, Presented, is_evidence_file},
    freshness::Freshness,
    history::History,
    key_document,
    log::Proof,
    pin::Pin,
};

use crate::{
    evidence::Evidence, policy::Policy, problem::Problem, trust::Trust, verdict::Verdict,
    verifier::Verifier, warning::Warning,
};

/// The text of a file from `signerctl evidence`: a document, with all that is needed to check it offline.
#[derive(Clone, Copy, Debug)]
pub struct EvidenceFile<'a>(&'a str);

/// What the verifier had before it was given the file.
enum Known {
    Keys(Trust),
    Pin(Pin),
}

impl<'a> EvidenceFile<'a> {
    /// `None` if the text is not meant as an evidence file. Give that to a [`Verifier`].
    pub fn recognise(text: &'a str) -> Option<Self> {
        is_evidence_file(text).then_some(Self(text))
    }

    /// Checks the document inside against a saved key document, with any further evidence.
    /// Logging is always required.
    pub fn verify(self, trust: Trust, evidence: Evidence, policy: Policy) -> Verdict {
        self.verdict(Known::Keys(trust), evidence, policy)
            .unwrap_or_else(Verdict::of_problem)
    }

    /// The same, from the hash of a statement. With a key's fingerprint it is undecided.
    pub fn verify_from_pin(self, pin: Pin, evidence: Evidence, policy: Policy) -> Verdict {
        self.verdict(Known::Pin(pin), evidence, policy)
            .unwrap_or_else(Verdict::of_problem)
    }

    fn verdict(
        self,
        known: Known,
        mut evidence: Evidence,
        policy: Policy,
    ) -> Result<Verdict, Problem> {
        let presented = Presented::read(self.0).map_err(Problem::EvidenceFile)?;
        let Contents {
            document,
            key_document,
            proofs,
            anchors,
            freshness,
        } = presented.contents;
        let offered = key_document::read(&key_document).map_err(Problem::evidence_keys)?;
        let (mut trust, pin) = known.trust(&offered)?;
        trust.update(&offered)?;

        let own_proofs = evidence.proofs.len()..evidence.proofs.len() + proofs.len();
        let own_anchors = evidence.anchors.len()..evidence.anchors.len() + anchors.len();
        evidence.proofs.extend(proofs.iter().cloned());
        evidence.anchors.extend(anchors);
        let note = freshness.as_deref().map(|text| {
            let note = text.parse::<Freshness>().ok();
            note.filter(|note| note.time_for(&offered).is_some())
        });
        evidence.freshness.extend(note.clone().flatten());
        let verifier = Verifier::new(trust, evidence, policy.require_logged(true));
        let mut verdict = verifier.verify(&document);

        if note == Some(None) {
            verdict.problems.push(Problem::ForeignFreshness);
        }
        if let Some(anchor) = presented.misstated_anchor {
            verdict.problems.push(Problem::MisstatedAnchor { anchor });
        }
        let in_use = verifier.trust().published().history();
        if let Some(proof) = in_use.and_then(|history| first_foreign(&proofs, history)) {
            verdict.problems.push(Problem::ForeignCheckpoint { proof });
        }
        if verdict.is_valid() && has_stray_part(&verdict, &own_proofs, &own_anchors) {
            verdict.problems.push(Problem::StrayEvidence);
        }
        // The file has proofs for readers with a policy and for those without, so some go unused.
        verdict.warnings.retain(|warning| {
            !matches!(warning, Warning::UselessProof { proof, .. } if own_proofs.contains(proof))
        });
        verdict.warnings.push(Warning::PresentedHistory { pin });
        Ok(verdict)
    }
}

impl Known {
    /// The keys to start from, and the last statement that the verifier knew by itself.
    fn trust(self, offered: &History) -> Result<(Trust, Pin), Problem> {
        match self {
            Self::Keys(trust) => {
                let saved = trust.published().history();
                let pin = saved.ok_or(Problem::NeedsStatementPin)?.pin();
                Ok((trust, Pin::Statement(pin)))
            }
            Self::Pin(pin @ Pin::Statement(_)) => {
                let trust = Trust::of_history(offered.clone()).pinned(pin);
                Ok((trust.map_err(Problem::Pin)?, pin))
            }
            Self::Pin(_) => Err(Problem::NeedsStatementPin),
        }
    }
}

/// A cut-off's proof counts whoever signed it, so nothing else would notice a change to its checkpoint.
fn first_foreign(proofs: &[Proof], history: &History) -> Option<usize> {
    let mut last_good = None;
    for (position, Proof { checkpoint, .. }) in proofs.iter().enumerate() {
        let is_ours = last_good == Some(checkpoint)
            || (checkpoint.is_unsigned() && checkpoint.origin() == history.origin().as_str())
            || history.checkpoint_signer(checkpoint).is_log_key();
        if !is_ours {
            return Some(position);
        }
        last_good = Some(checkpoint);
    }
    None
}

fn has_stray_part(verdict: &Verdict, proofs: &Range<usize>, anchors: &Range<usize>) -> bool {
    verdict.warnings.iter().any(|warning| match warning {
        Warning::UnrelatedProofs { proofs: unrelated } => {
            let mut numbers = unrelated.iter().cloned().flatten();
            numbers.any(|number| proofs.contains(&number))
        }
        Warning::UnrelatedAnchor { anchor } => anchors.contains(anchor),
        _ => false,
    })
}
