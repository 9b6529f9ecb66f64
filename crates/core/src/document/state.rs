//! Carries a bundle's state over to reissued events. The merge rules are not public, so nothing is
//! merged: ids and copies are replaced where they stand, and a state with anything else is refused.

use std::collections::HashMap;

use super::{edits::Edits, members::required, obstacle::Obstacle, part::event_named_by};
use crate::{
    digest::Digest,
    json::{Builder, Canonical, Json, JsonError, Object, quoted},
    text::excerpt,
};

const MERGE_VERSION: &str = "pith-open-graph-merge-v1";
const STATE_VERSION: &str = "1.0";
/// Members of the state that do not depend on an event's id or key.
const PLAIN: [&str; 6] = [
    "state_type",
    "pith_number",
    "event_count",
    "valid_event_count",
    "invalid_event_count",
    "equivocation_count",
];
/// The same, in `current`.
const PLAIN_IN_CURRENT: [&str; 4] = [
    "aliases",
    "mirror_hints",
    "short_pith_number",
    "source_aliases",
];
/// Members of `current` that hold copies of events.
const COPIES: [&str; 8] = [
    "author_attestations",
    "citation_signatures",
    "corrections",
    "graph_snapshots",
    "record_created",
    "replication_records",
    "storage_attestations",
    "timestamp_anchors",
];
const COPIED: [&str; 5] = ["event_id", "target", "created_at", "signer", "payload"];

/// A state whose every member is known.
pub(super) struct State<'a> {
    pub object: Object<'a>,
    /// The values that stay as they are.
    pub plain: Vec<Json<'a>>,
    applied: Vec<Json<'a>>,
    copies: Vec<Object<'a>>,
}

impl<'a> State<'a> {
    pub fn of(bundle: &Object<'a>) -> Result<Self, Obstacle> {
        if let Some(version) = bundle.given("merge_version") {
            expect_version("merge_version", version, MERGE_VERSION)?;
        }
        let mut state = Self {
            object: required(bundle, "state")?,
            plain: Vec::new(),
            applied: Vec::new(),
            copies: Vec::new(),
        };
        for (name, value) in state.object.members().to_vec() {
            state.add_member(name, value)?;
        }
        Ok(state)
    }

    fn add_member(&mut self, name: &str, value: Json<'a>) -> Result<(), Obstacle> {
        let unknown = || Obstacle::UnknownState(format!("state.{}", excerpt(name)));
        match name {
            "state_sha256" => {}
            "merge_version" => expect_version("state.merge_version", value, MERGE_VERSION)?,
            "state_version" => expect_version("state.state_version", value, STATE_VERSION)?,
            // They have only been seen empty.
            "equivocations" | "invalid_events" if value.as_str() == "[]" => {}
            "applied_event_ids" => self.applied.extend(value.items().ok_or_else(unknown)?),
            "current" => {
                for &(name, value) in value.object().ok_or_else(unknown)?.members() {
                    self.add_current(name, value)?;
                }
            }
            _ if PLAIN.contains(&name) => self.plain.push(value),
            _ => return Err(unknown()),
        }
        Ok(())
    }

    fn add_current(&mut self, name: &str, value: Json<'a>) -> Result<(), Obstacle> {
        let unknown = || Obstacle::UnknownState(format!("state.current.{}", excerpt(name)));
        if name == "canonical_record" {
            return Ok(());
        }
        if PLAIN_IN_CURRENT.contains(&name) {
            self.plain.push(value);
            return Ok(());
        }
        if !COPIES.contains(&name) {
            return Err(unknown());
        }
        let copies = match value.items() {
            Some(items) => items.collect(),
            None if value.is_null() => Vec::new(),
            None => vec![value],
        };
        for copy in copies {
            let copy = copy.object().filter(is_copy).ok_or_else(unknown)?;
            self.copies.push(copy);
        }
        Ok(())
    }

    /// `events` has each reissued event under its old digest.
    pub fn with_events(&self, events: &HashMap<Digest, Object>) -> Result<String, JsonError> {
        let reissued = |id: Json| events.get(&event_named_by(id)?);
        let mut edits = Edits::of(self.object.json());
        for &id in &self.applied {
            if let Some(new_id) = reissued(id).and_then(|event| event.get("event_id")) {
                edits.replace(id, new_id.as_str().into());
            }
        }
        for copy in &self.copies {
            let Some(event) = copy.get("event_id").and_then(reissued) else {
                continue;
            };
            for name in COPIED {
                if let Some((copied, original)) = copy.given(name).zip(event.get(name)) {
                    edits.replace(copied, original.as_str().into());
                }
            }
        }
        let text = edits.apply();
        let digest = members(Canonical::parse(&text)?.root()).digest_without(&["state_sha256"]);
        let state = Builder::from_object(&members(Json::trusted(&text)));
        Ok(state.set_text("state_sha256", digest).finish())
    }
}

fn members(state: Json) -> Object {
    state.object().expect("edits leave an object an object")
}

fn is_copy(copy: &Object) -> bool {
    let mut names = copy.members().iter().map(|member| member.0);
    copy.given("event_id").is_some() && names.all(|name| COPIED.contains(&name))
}

fn expect_version(name: &str, found: Json, known: &str) -> Result<(), Obstacle> {
    if found.as_str() == quoted(known) {
        return Ok(());
    }
    let found = excerpt(found.as_str());
    Err(Obstacle::UnknownState(format!("{name} {found}")))
}
