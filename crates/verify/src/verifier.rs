//! The one call: a document, with trust, evidence and a policy, gives a verdict.

use std::{collections::HashMap, ops::Range, sync::Arc};

use pith_signer_core::{
    anchor::{Anchor, AnchorClaim},
    attribution::{Attribution, AttributionError, attribute},
    digest::Digest,
    document::{Claim, Inspection, inspect},
    history::History,
    json::Canonical,
    log::{Entry, Proof},
    retractions::Pair,
    text::printable,
};

use crate::{
    evidence::Evidence,
    forks::{ConsistentLog, ShownHeads},
    log::Log,
    policy::Policy,
    problem::{Problem, SignatureProblem},
    proofs::{ProofChecker, is_entry_of},
    signature::{Findings, located},
    trust::Trust,
    verdict::{Logged, Signature, Verdict},
    warning::Warning,
    witnessing::Witnessing,
};

/// Gives verdicts on any number of documents. Threads may share one.
pub struct Verifier {
    trust: Trust,
    has_evidence: bool,
    require_logged: bool,
    content: Option<Digest>,
    proofs: Vec<Proof>,
    proofs_of: Numbers,
    anchors: Vec<Anchor>,
    anchors_of: Numbers,
    witnessing: Option<Witnessing>,
    /// `None` for bare entries.
    checker: Option<ProofChecker>,
    log: Option<ConsistentLog>,
    /// What is wrong with the keys and the evidence themselves. Every verdict has these.
    problems: Vec<Problem>,
    warnings: Vec<Warning>,
}

/// The numbers of the proofs, or of the anchors, for each key and digest.
struct Numbers(HashMap<Pair, Vec<usize>>);

/// The numbers of those that are for some signature in a document.
#[derive(Default)]
struct Related {
    proofs: Vec<usize>,
    anchors: Vec<usize>,
}

impl Verifier {
    /// Holds the evidence against the keys and against itself. If they conflict, or the log cannot be
    /// used, every verdict says so, and none is valid.
    pub fn new(mut trust: Trust, evidence: Evidence, policy: Policy) -> Self {
        let Evidence {
            proofs,
            anchors,
            mut freshness,
            mut log,
            content,
        } = evidence;
        let has_evidence = log.is_some() || !proofs.is_empty();
        let mut problems = Vec::new();
        if let Some(Err(problem)) = log.as_ref().map(|log| trust.update(log.history())) {
            problems.push(problem);
            log = None;
        }
        if let Some(max_age) = policy.max_age {
            let of_log = log.as_ref().and_then(|log| log.freshness());
            freshness.extend(of_log.and_then(|note| note.parse().ok()));
            problems.extend(max_age.check(&freshness, trust.published().history()).err());
        }
        let witnessing = policy
            .witnesses
            .map(|witnesses| Witnessing::new(witnesses.0));
        if let (Some(witnessing), Some(history)) = (&witnessing, trust.published().history())
            && !witnessing.policy().admits(history)
        {
            problems.push(Problem::PolicyForOtherLogs);
        }
        let mut verifier = Self {
            checker: trust.published().history().cloned().map(ProofChecker::new),
            trust,
            has_evidence,
            require_logged: witnessing.is_some() || policy.require_logged.unwrap_or(has_evidence),
            content,
            proofs_of: Numbers::of(proofs.iter().map(|proof| &proof.entry)),
            proofs,
            anchors_of: Numbers::of(anchors.iter().map(Anchor::entry)),
            anchors,
            witnessing,
            log: None,
            problems,
            warnings: Vec::new(),
        };
        if let Err(problem) = verifier.check_heads(log) {
            verifier.problems.push(problem);
        }
        verifier
    }

    fn check_heads(&mut self, log: Option<Arc<dyn Log>>) -> Result<(), Problem> {
        let Some(checker) = &self.checker else {
            return if self.proofs.is_empty() {
                Ok(())
            } else {
                Err(Problem::NoHistory)
            };
        };
        let shown = ShownHeads::of(&self.proofs);
        shown.check(checker)?;
        if let Some(log) = log {
            self.log = ConsistentLog::check(log, checker, &shown, &mut self.warnings)?;
        }
        Ok(())
    }

    /// The keys in use. They are the log's, if its key document has taken the place of those given.
    pub fn trust(&self) -> &Trust {
        &self.trust
    }

    /// Checks every digest, id, Pith number and signature in one JSON document.
    ///
    /// Give the text as it was received. Parsing it and writing it again can change a number.
    pub fn verify(&self, document: &str) -> Verdict {
        let mut verdict = Verdict {
            inspection: None,
            signatures: Vec::new(),
            problems: self.problems.clone(),
            warnings: self.warnings.clone(),
        };
        match self.inspect(document) {
            Ok(inspection) => {
                self.check(&inspection, &mut verdict);
                verdict.inspection = Some(inspection);
            }
            Err(problem) => verdict.problems.push(problem),
        }
        verdict
    }

    fn inspect(&self, document: &str) -> Result<Inspection, Problem> {
        let canonical = Canonical::parse(document).map_err(Problem::Unreadable)?;
        let keys = self.trust.published().keys();
        let is_ours = |name: &str| keys.named(name).is_some();
        inspect(canonical.root(), &is_ours).map_err(Problem::Inconsistent)
    }

    fn check(&self, inspection: &Inspection, verdict: &mut Verdict) {
        let mut related = Related::default();
        let mut log = self.log.as_ref();
        for claim in &inspection.claims {
            if let Err(problem) = self.check_claim(claim, log, &mut related, verdict) {
                // A bundle may have thousands of signatures, and each would wait for the log.
                if problem.is_outage() {
                    log = None;
                }
                verdict.problems.push(problem);
            }
        }
        // A receipt inside another signer's event says nothing of that event.
        if inspection.own_claim().is_none() {
            verdict.problems.push(Problem::OtherSigner);
        }
        for place in inspection.unsigned_payloads.iter().cloned() {
            verdict.problems.push(Problem::UnsignedPayload { place });
        }
        let signed = inspection.digest;
        if let Some(content) = self.content.filter(|content| *content != signed) {
            verdict
                .problems
                .push(Problem::OtherContent { content, signed });
        }
        let proofs = all_but(related.proofs, self.proofs.len());
        if !proofs.is_empty() {
            verdict.warnings.push(Warning::UnrelatedProofs { proofs });
        }
        for anchor in all_but(related.anchors, self.anchors.len())
            .into_iter()
            .flatten()
        {
            verdict.warnings.push(Warning::UnrelatedAnchor { anchor });
        }
    }

    /// A log's key document, or the one beside a proof, may be from before a rollover was called off.
    fn unattributed(&self, error: AttributionError) -> SignatureProblem {
        let active = self.trust.published().history().map(History::active);
        match (error, active) {
            (AttributionError::OutsideWindow { key, time }, Some(active))
                if self.has_evidence
                    && active.id == key
                    && active.rotates_at.is_some_and(|end| end <= time) =>
            {
                SignatureProblem::PastPendingRollover { key, time }
            }
            (error, _) => SignatureProblem::Attribution(error),
        }
    }

    /// Adds the numbers of the proofs and anchors that are about this claim to `related`.
    fn check_claim(
        &self,
        claim: &Claim,
        log: Option<&ConsistentLog>,
        related: &mut Related,
        verdict: &mut Verdict,
    ) -> Result<(), Problem> {
        let attributed = attribute(self.trust.published().keys(), claim);
        let attribution = attributed.map_err(|error| Problem::Signature {
            place: claim.place.clone(),
            problem: self.unattributed(error),
        })?;
        let key = attribution.signature().key();
        let numbers = self.proofs_of.get(&attribution);
        related.proofs.extend(numbers);
        related.anchors.extend(self.anchors_of.get(&attribution));
        self.check_not_retracted(&attribution)?;
        let anchors = self.anchor_claims(&attribution)?;

        let mut findings = Findings::default();
        if let Some(checker) = &self.checker {
            let saved = numbers.iter().map(|&number| (number, &self.proofs[number]));
            let witnessing = self.witnessing.as_ref();
            findings.add_saved(
                &attribution,
                saved,
                checker,
                witnessing,
                &mut verdict.warnings,
            )?;
            if let Some(log) = log {
                findings.ask(&attribution, log, checker)?;
            }
        }
        let logged = findings
            .conclude(&attribution)
            .map_err(|problem| located(&attribution, problem))?;
        let witnessing = self.witnessing.as_ref();
        let witnessing = witnessing.filter(|witnessing| witnessing.policy().needs_cosignatures());
        let witnessed_at = match witnessing.zip(self.checker.as_ref()) {
            Some((witnessing, checker)) => findings.witnessed_at(witnessing, log, checker)?,
            None => None,
        };
        verdict.signatures.push(Signature {
            place: claim.place.clone(),
            key_id: key.id.clone(),
            fingerprint: key.fingerprint(),
            key_status: key.status,
            claimed_at: claim.time,
            logged,
            witnessed_at,
            anchors,
        });
        if let Logged::At(_) = logged {
            if witnessing.is_some() && witnessed_at.is_none() {
                return Err(located(&attribution, SignatureProblem::NotWitnessed));
            }
            return Ok(());
        }
        if let Some(problem) = findings.objection(&attribution, self.require_logged) {
            return Err(located(&attribution, problem));
        }
        if logged == Logged::No {
            let place = claim.place.clone();
            verdict.warnings.push(Warning::NotLogged { place });
        }
        Ok(())
    }

    fn check_not_retracted(&self, attribution: &Attribution) -> Result<(), Problem> {
        let history = self.trust.published().history();
        let group =
            history.and_then(|history| history.retractions().group_of(pair_of(attribution)));
        let Some(group) = group else {
            return Ok(());
        };
        let problem = SignatureProblem::Retracted {
            time: group.time,
            reason: printable(&group.reason),
        };
        Err(located(attribution, problem))
    }

    fn anchor_claims(&self, attribution: &Attribution) -> Result<Vec<AnchorClaim>, Problem> {
        let mut claims = Vec::new();
        for &number in self.anchors_of.get(attribution) {
            let anchor = &self.anchors[number];
            if !is_entry_of(attribution, anchor.entry()) {
                return Err(located(attribution, SignatureProblem::FalseAnchor));
            }
            claims.extend(anchor.claims());
        }
        Ok(claims)
    }
}

impl Numbers {
    fn of<'a>(entries: impl Iterator<Item = &'a Entry>) -> Self {
        let mut numbers = HashMap::<_, Vec<_>>::new();
        for (number, entry) in entries.enumerate() {
            let of_entry = numbers.entry((entry.key, entry.digest)).or_default();
            of_entry.push(number);
        }
        Self(numbers)
    }

    fn get(&self, attribution: &Attribution) -> &[usize] {
        self.0.get(&pair_of(attribution)).map_or(&[], Vec::as_slice)
    }
}

fn pair_of(attribution: &Attribution) -> Pair {
    let signature = attribution.signature();
    (signature.key().fingerprint(), signature.claim().digest)
}

/// The numbers below `count` that are not among `numbers`.
fn all_but(mut numbers: Vec<usize>, count: usize) -> Vec<Range<usize>> {
    numbers.sort_unstable();
    let mut ranges = Vec::new();
    let mut start = 0;
    for end in numbers.into_iter().chain([count]) {
        if start < end {
            ranges.push(start..end);
        }
        start = end + 1;
    }
    ranges
}
