//! What a bundle must agree on. The merge rules are not public, so the state is checked only for
//! what it copies from the bundle and its events.

use std::{borrow::Cow, collections::HashMap};

use super::{
    inconsistency::{Contradiction, Inconsistency},
    inspect::Inspector,
    kind::{Kind, digest_of},
    members::{expect, expect_if_given, required},
    pith_number, record,
};
use crate::{
    digest::Digest,
    json::{Json, Object},
    text::excerpt,
};

/// The members of an event that the state copies.
const COPIED: [&str; 4] = ["target", "created_at", "signer", "payload"];

/// A bundle's events, for holding its state against.
#[derive(Default)]
struct Events<'a> {
    /// The [`COPIED`] members of each.
    by_id: HashMap<Cow<'a, str>, [Option<Json<'a>>; 4]>,
    count: usize,
}

impl Inspector<'_> {
    /// All but the bundle's own signature. Returns the Pith number, if the bundle states one.
    pub(super) fn bundle(
        &mut self,
        bundle: &Object,
        path: &str,
    ) -> Result<Option<String>, Inconsistency> {
        let digest = required(bundle, "canonical_record")?.json().digest();
        expect(bundle, "canonical_sha256", &digest.to_string())?;
        let number = record::check_holder(bundle, digest)?;

        let list = bundle.get("events").and_then(Json::items);
        let list = list.ok_or(Contradiction::Shape {
            member: "events",
            shape: "an array",
        })?;
        let mut events = Events::default();
        for event in list {
            let name = format!("events[{}]", events.count);
            let mut check = || {
                let event = event.object().ok_or(Contradiction::NotAnObject)?;
                self.bundled_event(&event, digest, number.as_deref(), &format!("{path}{name}."))?;
                events.add(&event)
            };
            check().map_err(|inconsistency| inconsistency.inside(&name))?;
        }

        let state = required(bundle, "state")?;
        check_state(&state, bundle, digest, &events)
            .map_err(|inconsistency| inconsistency.inside("state"))?;
        let handled = ["canonical_record", "events", "state", "bundle_signature"];
        self.search(bundle, &handled, path)?;
        Ok(number)
    }

    fn bundled_event(
        &mut self,
        event: &Object,
        record: Digest,
        number: Option<&str>,
        path: &str,
    ) -> Result<(), Inconsistency> {
        let kind = Kind::of(event)?;
        if !matches!(kind, Kind::Event | Kind::IntegrityEvent) {
            return Err(Contradiction::NotAnEvent.into());
        }
        self.signed(event, kind, digest_of(event)?, path)?;
        if event.text("event_type").as_deref() == Some("record_created") {
            let payload = required(event, "payload")?;
            expect(&payload, "canonical_sha256", &record.to_string())?;
        }
        match number {
            Some(number) => expect_if_given(event, "subject_pith_number", number),
            None => Ok(()),
        }
    }
}

impl<'a> Events<'a> {
    fn add(&mut self, event: &Object<'a>) -> Result<(), Inconsistency> {
        self.count += 1;
        let Some(id) = event.text("event_id") else {
            return Ok(());
        };
        // An integrity event chooses its id freely, and could otherwise stand in for another event.
        let copied = COPIED.map(|name| event.get(name));
        match self.by_id.insert(id, copied) {
            Some(earlier) if earlier != copied => Err(Contradiction::RepeatedEventId.into()),
            _ => Ok(()),
        }
    }

    fn find(&self, id: Json) -> Result<[Option<Json<'a>>; 4], Contradiction> {
        let event = id
            .text()
            .and_then(|id| self.by_id.get(id.as_ref()).copied());
        event.ok_or_else(|| Contradiction::UnknownEvent(excerpt(id.as_str())))
    }

    /// `copy` is in the member `list` of the state's `current`.
    fn check_copy(&self, copy: &Object, list: &str) -> Result<(), Contradiction> {
        let Some(id) = copy.given("event_id") else {
            return Ok(());
        };
        for (member, original) in COPIED.into_iter().zip(self.find(id)?) {
            if copy
                .given(member)
                .is_some_and(|copied| Some(copied) != original)
            {
                return Err(Contradiction::DiffersFromEvent {
                    member,
                    list: excerpt(list),
                });
            }
        }
        Ok(())
    }
}

fn check_state(
    state: &Object,
    bundle: &Object,
    record: Digest,
    events: &Events,
) -> Result<(), Inconsistency> {
    let digest = state.digest_without(&["state_sha256"]);
    expect(state, "state_sha256", &digest.to_string())?;
    pith_number::check(
        state,
        "pith_number",
        &required(bundle, "canonical_record")?,
        record,
    )?;
    let stated_count = state.given("event_count").map(Json::as_str);
    if stated_count.is_some_and(|stated| stated != events.count.to_string()) {
        return Err(Contradiction::EventCount(events.count).into());
    }
    let applied = state.get("applied_event_ids").and_then(Json::items);
    for id in applied.into_iter().flatten() {
        events.find(id)?;
    }
    match state.object("current") {
        Some(current) => check_current(&current, record, events),
        None => Ok(()),
    }
}

fn check_current(current: &Object, record: Digest, events: &Events) -> Result<(), Inconsistency> {
    let is_corrected = current.objects("corrections").next().is_some();
    let copied_record = current.given("canonical_record").map(Json::digest);
    if !is_corrected && copied_record.is_some_and(|copy| copy != record) {
        return Err(Contradiction::OtherRecord.into());
    }
    pith_number::check_short_forms(current, record)?;
    for &(name, value) in current.members() {
        if name == "canonical_record" {
            continue;
        }
        let copies = value.items().into_iter().flatten().chain([value]);
        for copy in copies.filter_map(Json::object) {
            events.check_copy(&copy, name)?;
        }
    }
    Ok(())
}
