//! What a bundle must agree on. The merge rules are not public, so the state is checked only for
//! what it copies from the bundle and its events.

use std::{borrow::Cow, collections::HashMap};

use super::{
    Kind, digest_of,
    inspect::{Inconsistency, Inspector, expect, expect_if_given, required},
    pith_number, record,
};
use crate::{
    digest::Digest,
    json::{Json, Object},
    text::excerpt,
};

/// The members of an event that the state copies.
const COPIED: [&str; 4] = ["target", "created_at", "signer", "payload"];

type Events<'a> = HashMap<Cow<'a, str>, [Option<Json<'a>>; 4]>;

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
        let (mut events, mut count) = (Events::new(), 0);
        for event in
            list.ok_or_else(|| Inconsistency::new("events is missing, or is not an array"))?
        {
            let name = format!("events[{count}]");
            let event = event
                .object()
                .ok_or_else(|| Inconsistency::new(format!("{name} is not an object")))?;
            self.bundled_event(&event, digest, number.as_deref(), &format!("{path}{name}."))
                .map_err(|inconsistency| inconsistency.inside(&name))?;
            // An integrity event chooses its id freely, and could otherwise stand in for another event.
            let copied = COPIED.map(|name| event.get(name));
            let earlier = event
                .text("event_id")
                .and_then(|id| events.insert(id, copied));
            if earlier.is_some_and(|earlier| earlier != copied) {
                return Err(Inconsistency::new(format!(
                    "{name} has the event_id of a different event"
                )));
            }
            count += 1;
        }

        check_state(&required(bundle, "state")?, bundle, digest, &events, count)
            .map_err(|inconsistency| inconsistency.inside("state"))?;
        self.search(
            bundle,
            &["canonical_record", "events", "state", "bundle_signature"],
            path,
        )?;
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
            return Err(Inconsistency::new("it has no event_type"));
        }
        self.signed(event, kind, digest_of(event)?, path)?;
        if event.text("event_type").as_deref() == Some("record_created") {
            expect(
                &required(event, "payload")?,
                "canonical_sha256",
                &record.to_string(),
            )?;
        }
        number.map_or(Ok(()), |number| {
            expect_if_given(event, "subject_pith_number", number)
        })
    }
}

fn check_state(
    state: &Object,
    bundle: &Object,
    record: Digest,
    events: &Events,
    count: usize,
) -> Result<(), Inconsistency> {
    expect(
        state,
        "state_sha256",
        &state.digest_without(&["state_sha256"]).to_string(),
    )?;
    pith_number::check(
        state,
        "pith_number",
        &required(bundle, "canonical_record")?,
        record,
    )?;
    if state
        .given("event_count")
        .is_some_and(|stated| stated.as_str() != count.to_string())
    {
        return Err(Inconsistency::new(format!(
            "event_count should be {count}, the number of events"
        )));
    }
    let find = |id: Json| {
        let event = id.text().and_then(|id| events.get(id.as_ref()).copied());
        event.ok_or_else(|| {
            Inconsistency::new(format!(
                "{} is not the id of an event in the bundle",
                excerpt(id.as_str())
            ))
        })
    };
    for id in state
        .get("applied_event_ids")
        .and_then(Json::items)
        .into_iter()
        .flatten()
    {
        find(id)?;
    }

    let Some(current) = state.object("current") else {
        return Ok(());
    };
    let uncorrected = current.objects("corrections").next().is_none();
    if uncorrected
        && current
            .given("canonical_record")
            .is_some_and(|copy| copy.digest() != record)
    {
        return Err(Inconsistency::new(
            "current.canonical_record is not the bundle's record",
        ));
    }
    pith_number::check_short_forms(&current, record)?;
    for &(name, value) in current
        .members()
        .iter()
        .filter(|member| member.0 != "canonical_record")
    {
        for copy in value
            .items()
            .into_iter()
            .flatten()
            .chain([value])
            .filter_map(Json::object)
        {
            let Some(id) = copy.given("event_id") else {
                continue;
            };
            for (member, original) in COPIED.into_iter().zip(find(id)?) {
                if copy
                    .given(member)
                    .is_some_and(|copied| Some(copied) != original)
                {
                    return Err(Inconsistency::new(format!(
                        "the {member} in current.{} differs from its event's",
                        excerpt(name)
                    )));
                }
            }
        }
    }
    Ok(())
}
