//! What must be known of a verified document before anything is signed: its events, the events that
//! it depends on, and whether it can be reissued at all.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::{
    block::Claim,
    kind::Purpose,
    members::parsed,
    obstacle::Obstacle,
    part::{Kept, Part},
};
use crate::{
    digest::Digest,
    history::{Key, KeyRing},
    json::Json,
    public_key::Signature,
    text::excerpt,
};

const DIGEST_CHARACTERS: usize = 64;

#[derive(Default)]
pub struct Survey {
    /// The registry's events, at any depth.
    pub events: Vec<SurveyedEvent>,
    /// The digests in values that are never rewritten, each with its place in words.
    pub mentions: BTreeMap<Digest, String>,
    pub obstacle: Option<Obstacle>,
}

pub struct SurveyedEvent {
    pub digest: Digest,
    pub text: String,
    /// Whether it, or a part of it, is by another key than the active one.
    pub has_old_key: bool,
    /// The events that it, or an event in it, follows or supersedes.
    pub references: BTreeSet<Digest>,
}

impl Part<'_> {
    /// `verified` are the document's signatures, each of which holds.
    pub fn survey(&self, verified: &[Claim], keys: &KeyRing, active: &Key) -> Survey {
        let parts = self.all();
        let mut survey = Survey::default();
        let replaced = match signatures(&parts, verified) {
            Ok(replaced) => replaced,
            Err(obstacle) => {
                survey.obstacle = Some(obstacle);
                return survey;
            }
        };
        for part in parts.iter().filter(|part| part.purpose == Purpose::Event) {
            survey.events.push(part.as_event(active));
        }
        let mut checked = check_the_rest(verified, &replaced, keys);
        for part in parts {
            checked = checked.and_then(|()| part.add_mentions(&mut survey.mentions));
        }
        survey.obstacle = checked.err();
        survey
    }

    fn as_event(&self, active: &Key) -> SurveyedEvent {
        let parts = self.all();
        let references = parts.iter().flat_map(|part| &part.references);
        SurveyedEvent {
            digest: self.digest,
            text: self.object.json().as_str().into(),
            has_old_key: parts.iter().any(|part| part.key.id != active.id),
            references: references.map(|&(_, event)| event).collect(),
        }
    }

    fn add_mentions(&self, mentions: &mut BTreeMap<Digest, String>) -> Result<(), Obstacle> {
        let state = self.state()?;
        let mut state_digest = None;
        if let Some(state) = &state {
            state_digest = Some(parsed(&state.object, "state_sha256")?);
            for digest in state.plain.iter().copied().flat_map(digests_in) {
                mentions.entry(digest).or_insert_with(|| "state".into());
            }
        }
        for kept in &self.kept {
            for digest in digests_in(kept.value) {
                if Some(digest) == state_digest {
                    return Err(Obstacle::NamesState(place(kept)));
                }
                mentions.entry(digest).or_insert_with(|| place(kept));
            }
        }
        Ok(())
    }
}

/// The parts' signatures. Nothing may be signed that the verifier passed over.
fn signatures(parts: &[&Part], verified: &[Claim]) -> Result<HashSet<[u8; 64]>, Obstacle> {
    let verified = verified.iter();
    let verified: HashSet<_> = verified
        .map(|claim| (claim.digest, claim.signature.0))
        .collect();
    let mut signatures = HashSet::new();
    for part in parts {
        let signature: Signature = parsed(&part.block, "signature_b64")?;
        if !verified.contains(&(part.digest, signature.0)) || !part.has_its_digest() {
            return Err(Obstacle::Unverified);
        }
        signatures.insert(signature.0);
    }
    Ok(signatures)
}

/// A signature that stays must not leave the new document in need of a proof.
fn check_the_rest(
    verified: &[Claim],
    replaced: &HashSet<[u8; 64]>,
    keys: &KeyRing,
) -> Result<(), Obstacle> {
    for claim in verified {
        let key = claim.key_id.as_deref().and_then(|id| keys.by_id(id));
        if let Some(key) = key.filter(|key| key.cutoff.is_some())
            && !replaced.contains(&claim.signature.0)
        {
            return Err(Obstacle::RevokedInside {
                place: claim.place.clone(),
                key: key.id.clone(),
            });
        }
    }
    Ok(())
}

fn place(kept: &Kept) -> String {
    let member = excerpt(kept.member);
    if kept.is_foreign_event {
        return format!("another signer's event in {member}");
    }
    member
}

/// Every run of 64 hex characters, so that an id is found in a URL or without its prefix too.
fn digests_in(value: Json<'_>) -> impl Iterator<Item = Digest> {
    let runs = value.as_str().split(|c: char| !c.is_ascii_hexdigit());
    // An escape such as `%3A` or `\f` may lend a run its first characters.
    runs.filter_map(|run| run.get(run.len().checked_sub(DIGEST_CHARACTERS)?..))
        .filter_map(|run| run.parse().ok())
}
