//! The rules for one signature: who made it, whether it is logged, and whether it has to be.

use pith_signer_core::{
    attribution::{Attribution, AttributionError},
    history::{CheckpointSigner, Cutoff, Key, Status},
    log::Proof,
    time::Time,
};

use crate::{
    forks::ConsistentLog,
    log::Answer,
    problem::{Problem, SignatureProblem},
    proofs::{ProofChecker, Shown},
    verdict::Logged,
    warning::{UselessProof, Warning},
    witnessing::{Place, Witnessing},
};

/// All that the proofs and the log have shown of one signature.
#[derive(Default)]
pub struct Findings {
    /// The earliest time that a proof shows.
    logged_at: Option<Time>,
    /// The entries that are shown to be logged.
    logged: Vec<Place>,
    /// Those that saved proofs show a quorum to have seen, logged or not.
    cosigned: Vec<(Place, Time)>,
    useless: Vec<UselessProof>,
    absence: Option<Absence>,
}

/// Why the log gave no proof.
#[derive(Clone, Copy)]
enum Absence {
    NotLogged,
    NotInCopy {
        last_entry_at: Time,
    },
    /// It has only this many entries, and the key's cut-off is further on.
    BeforeCutoff {
        size: u64,
    },
}

impl Findings {
    /// Checks every saved proof that is for this key and digest, each with its number.
    pub fn add_saved<'a>(
        &mut self,
        attribution: &Attribution,
        proofs: impl Iterator<Item = (usize, &'a Proof)>,
        checker: &ProofChecker,
        witnessing: Option<&Witnessing>,
        warnings: &mut Vec<Warning>,
    ) -> Result<(), Problem> {
        for (number, proof) in proofs {
            let useless = self.add_proof(attribution, proof, checker)?;
            let cosigned = witnessing
                .map_or(Ok(None), |witnessing| {
                    witnessing.time_of(&proof.checkpoint, checker)
                })
                .map_err(|cause| located(attribution, SignatureProblem::FalseProof(cause)))?;
            if let Some(time) = cosigned {
                self.cosigned.push(((proof.index, proof.entry), time));
            } else if let Some(reason) = useless {
                let place = attribution.signature().claim().place.clone();
                warnings.push(Warning::UselessProof {
                    place,
                    proof: number,
                    reason,
                });
            }
        }
        Ok(())
    }

    /// Asks the log. A saved proof does not stand in for it, since a leaked log key can sign one, and
    /// it may be from before a revocation. Only a proof under a cut-off leaves nothing to ask.
    pub fn ask(
        &mut self,
        attribution: &Attribution,
        log: &ConsistentLog,
        checker: &ProofChecker,
    ) -> Result<(), Problem> {
        let is_revoked = matches!(attribution, Attribution::Revoked(..));
        if is_revoked && self.logged_at.is_some() {
            return Ok(());
        }
        let size = log.log().checkpoint().head().size;
        if let Attribution::Revoked(_, cutoff) = attribution
            && size < cutoff.log.size
        {
            self.absence = Some(Absence::BeforeCutoff { size });
            return Ok(());
        }
        let signature = attribution.signature();
        let answer = log.log().find(signature.key(), signature.claim().digest);
        match answer.map_err(Problem::Log)? {
            Answer::NotLogged => self.absence = Some(Absence::NotLogged),
            Answer::NotInCopy { last_entry_at } => {
                self.absence = Some(Absence::NotInCopy { last_entry_at })
            }
            Answer::Found(proof) => {
                // A cache may hold a proof from before a recovery, or one may have come since the log was opened.
                let signer = checker.signer(&proof.checkpoint);
                let is_by_another_key = matches!(
                    signer,
                    CheckpointSigner::ReplacedKey | CheckpointSigner::Unknown
                );
                if !is_revoked
                    && is_by_another_key
                    && signer != checker.signer(log.log().checkpoint())
                {
                    return Err(located(attribution, SignatureProblem::LogGaveNoProof));
                }
                if self.add_proof(attribution, &proof, checker)?.is_none() {
                    log.check_head(proof.checkpoint.head(), checker)?;
                }
            }
        }
        Ok(())
    }

    fn add_proof(
        &mut self,
        attribution: &Attribution,
        proof: &Proof,
        checker: &ProofChecker,
    ) -> Result<Option<UselessProof>, Problem> {
        match checker.check(attribution, proof) {
            Err(problem) => Err(located(attribution, problem)),
            Ok(Shown::LoggedAt(time)) => {
                self.logged_at = Some(self.logged_at.map_or(time, |earlier| earlier.min(time)));
                let place = (proof.index, proof.entry);
                if !self.logged.contains(&place) {
                    self.logged.push(place);
                }
                Ok(None)
            }
            Ok(Shown::Nothing(reason)) => {
                self.useless.push(reason);
                Ok(Some(reason))
            }
        }
    }

    /// The earliest time by which a quorum had seen an entry that is shown to be logged.
    pub fn witnessed_at(
        &self,
        witnessing: &Witnessing,
        log: Option<&ConsistentLog>,
        checker: &ProofChecker,
    ) -> Result<Option<Time>, Problem> {
        let cosigned = self.cosigned.iter();
        let of_logged = cosigned.filter(|(place, _)| self.logged.contains(place));
        let mut times: Vec<_> = of_logged.map(|(_, time)| *time).collect();
        if let Some(log) = log {
            for place in &self.logged {
                times.extend(witnessing.ask(*place, log, checker)?);
            }
        }
        Ok(times.into_iter().min())
    }

    /// Whether the signature counts at all, and if so whether it is logged.
    pub fn conclude(&self, attribution: &Attribution) -> Result<Logged, SignatureProblem> {
        if let Some(time) = self.logged_at {
            return match self.absence {
                Some(Absence::NotLogged) => Err(SignatureProblem::ProofDisowned),
                Some(Absence::NotInCopy { last_entry_at }) if time < last_entry_at => {
                    Err(SignatureProblem::ProofDisowned)
                }
                _ => Ok(Logged::At(time)),
            };
        }
        match attribution {
            Attribution::Revoked(signature, cutoff) => Err(self.unproved(signature.key(), cutoff)),
            // With no time of its own, nothing shows that it was made in its key's window.
            Attribution::Unrevoked(signature)
                if signature.claim().time.is_none() && signature.key().status != Status::Active =>
            {
                Err(SignatureProblem::Attribution(AttributionError::Anonymous))
            }
            Attribution::Unrevoked(_) if self.absence.is_some() => Ok(Logged::No),
            Attribution::Unrevoked(_) => Ok(Logged::Unknown),
        }
    }

    /// Why a revoked key's signature does not count.
    fn unproved(&self, key: &Key, cutoff: &Cutoff) -> SignatureProblem {
        let key = key.id.clone();
        let other_sizes = self.useless.iter().filter_map(|reason| match reason {
            UselessProof::NotAtCutoff { size, .. } => Some(*size),
            _ => None,
        });
        match (self.absence, other_sizes.max()) {
            (Some(Absence::NotLogged | Absence::NotInCopy { .. }), _) => {
                SignatureProblem::CutOff { key }
            }
            (_, Some(size)) => SignatureProblem::ProofElsewhere {
                key,
                size,
                cutoff: cutoff.log.size,
            },
            _ if self.useless.contains(&UselessProof::PastCutoff) => {
                SignatureProblem::CutOff { key }
            }
            (Some(Absence::BeforeCutoff { size }), _) => {
                SignatureProblem::LogTooShort { key, size }
            }
            (None, None) => SignatureProblem::NeedsProof { key },
        }
    }

    /// For a signature that counts, and is not shown to be logged: why that is not good enough.
    pub fn objection(
        &self,
        attribution: &Attribution,
        require_logged: bool,
    ) -> Option<SignatureProblem> {
        let signature = attribution.signature();
        // A forger picks the claimed time, so this only diagnoses. Requiring logging defends.
        let should_be_there = match self.absence {
            Some(Absence::NotLogged) => true,
            Some(Absence::NotInCopy { last_entry_at }) => signature
                .claim()
                .time
                .is_some_and(|claimed| claimed < last_entry_at),
            _ => false,
        };
        if should_be_there && !signature.key().imported {
            let key = signature.key().id.clone();
            Some(SignatureProblem::SignedOutsideDaemon { key })
        } else if !require_logged {
            None
        } else if self.absence.is_some() {
            Some(SignatureProblem::NotLogged)
        } else {
            Some(SignatureProblem::NotShownLogged)
        }
    }
}

pub fn located(attribution: &Attribution, problem: SignatureProblem) -> Problem {
    let place = attribution.signature().claim().place.clone();
    Problem::Signature { place, problem }
}
