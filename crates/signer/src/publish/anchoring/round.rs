//! One round: asks every calendar at once for a new stamp, and about those that are pending.

use std::{
    collections::HashSet,
    thread,
    time::{Duration, Instant},
};

use pith_signer_core::{
    anchor::{Commitment, Stamp},
    log::Head,
    time::Time,
    voucher::{Page, Voucher},
};

use super::{
    calendars::{Calendar, Calendars, Refusal},
    schedule::{AnchorReport, Fate, MAX_UNSETTLED, OVERDUE_AFTER, Progress, Rounds, fates},
};
use crate::{
    publish::{
        error::PublishError,
        reader::Reader,
        turns::{self, Turn},
    },
    store::{Shelf, Store, StoreError},
};

/// What is not asked by then is asked in the next round.
const TIME_TO_ASK: Duration = Duration::from_secs(20);

/// A stamp that is not settled, and when it was made.
type Dated = (Stamp, Time);

/// What one calendar said.
#[derive(Default)]
struct Answers {
    was_asked: bool,
    stamp: Option<Stamp>,
    /// Each with the position of its stamp.
    upgrades: Vec<(usize, Commitment, Vec<u8>)>,
    refusal: Option<Refusal>,
}

/// Holds a round if one is due. It blocks.
pub fn tend(calendars: &Calendars, reader: &Reader) -> Result<AnchorReport, PublishError> {
    let head = reader.snapshot().head;
    let is_due =
        |rounds: &Rounds, elapsed, now| rounds.is_due(head.size, calendars.every, elapsed, now);
    let look = turns::look(reader, head, is_due)?;
    let mut rounds = look.shared;
    if let Some(turn) = look.turn {
        hold(calendars, reader, head, &turn, &mut rounds)?;
    }
    let names = calendars.members.iter().map(|calendar| &calendar.name);
    Ok(rounds.report(names, look.now))
}

fn hold(
    calendars: &Calendars,
    reader: &Reader,
    head: Head,
    turn: &Turn,
    rounds: &mut Rounds,
) -> Result<(), PublishError> {
    let now = turn.began_at;
    let stored = reader.with_store(|store| store.page::<Stamp>(Page::Recent))?;
    let settled = reader.with_store(|store| store.last_voucher::<Stamp>(Shelf::Settled))?;
    let dated = |stamp: &Stamp| {
        let made_at = rounds.unsettled.get(&stamp.head().size);
        (stamp.clone(), made_at.copied().unwrap_or(now))
    };
    // A restore may have brought stamps that the shared record does not know, and settled later ones.
    let settled_size = settled.as_ref().map_or(0, |last| last.head().size);
    let unsettled = stored
        .iter()
        .filter(|stamp| stamp.head().size > settled_size);
    let mut stamps: Vec<_> = unsettled.map(dated).collect();
    let is_new = stored
        .iter()
        .chain(&settled)
        .all(|stamp| stamp.head().size < head.size);
    let to_stamp = is_new && rounds.needs_a_stamp(head.size, calendars.every, now);

    let mut new = Vec::new();
    let answers = ask_all(calendars, rounds, to_stamp.then_some(head), &stamps, now);
    for (calendar, answers) in calendars.members.iter().zip(answers) {
        for (position, commitment, reply) in answers.upgrades {
            // The same reply has upgraded a copy of this stamp.
            let _ = stamps[position].0.upgrade(&commitment, &reply);
        }
        for commitment in answers.stamp.iter().flat_map(Stamp::commitments) {
            let source = rounds.sources.entry(commitment.hash());
            source.or_insert_with(|| calendar.name.clone());
        }
        new.extend(answers.stamp);
        if answers.was_asked {
            let problem = answers.refusal.map(|refusal| refusal.to_string());
            rounds.calendars.insert(calendar.name.clone(), problem);
        }
    }
    if let Some(stamp) = new.into_iter().reduce(Stamp::join) {
        // The new one covers all that the last did, and the oldest are nearest to Bitcoin.
        stamps.truncate(MAX_UNSETTLED - 1);
        stamps.push((stamp, now));
    }
    let to_settle = take_settled(&mut stamps, now);
    note_stamps(rounds, settled.iter().chain(&to_settle), &stamps);
    turn.record(rounds, true, |store| {
        write(store, &stored, &to_settle, &stamps)
    })
}

fn ask_all(
    calendars: &Calendars,
    rounds: &Rounds,
    head: Option<Head>,
    stamps: &[Dated],
    now: Time,
) -> Vec<Answers> {
    thread::scope(|scope| {
        let spawn = |calendar| {
            scope.spawn(move || {
                let mut answers = Answers::default();
                let stamped = head.map_or(Ok(()), |head| answers.stamp(calendar, head));
                let upgraded = answers.upgrade(rounds, calendar, stamps, now);
                answers.refusal = stamped.and(upgraded).err();
                answers
            })
        };
        let asking: Vec<_> = calendars.members.iter().map(spawn).collect();
        let answers = asking.into_iter().map(|thread| thread.join());
        answers.map(Result::unwrap_or_default).collect()
    })
}

impl Answers {
    fn stamp(&mut self, calendar: &Calendar, head: Head) -> Result<(), Refusal> {
        self.was_asked = true;
        self.stamp = Some(calendar.stamp(head)?);
        Ok(())
    }

    fn upgrade(
        &mut self,
        rounds: &Rounds,
        calendar: &Calendar,
        stamps: &[Dated],
        now: Time,
    ) -> Result<(), Refusal> {
        let started = Instant::now();
        for (position, (stamp, made_at)) in stamps.iter().enumerate() {
            for commitment in stamp.commitments() {
                if rounds.source_of(&commitment) != calendar.name {
                    continue;
                }
                if started.elapsed() > TIME_TO_ASK {
                    return Ok(());
                }
                self.was_asked = true;
                match calendar.upgrade(stamp, &commitment)? {
                    Some(reply) => self.upgrades.push((position, commitment, reply)),
                    // It may have lost this one.
                    None if now.since(*made_at) > OVERDUE_AFTER => {}
                    // A calendar commits in order, so the later ones are pending too.
                    None => return Ok(()),
                }
            }
        }
        Ok(())
    }
}

/// Takes out those that are done with, and returns the ones to keep for ever.
fn take_settled(stamps: &mut Vec<Dated>, now: Time) -> Vec<Stamp> {
    let progress = |(stamp, made_at): &Dated| Progress {
        age: now.since(*made_at),
        is_in_bitcoin: stamp.is_in_bitcoin(),
        awaits_a_calendar: !stamp.commitments().is_empty(),
    };
    let fates = fates(&stamps.iter().map(progress).collect::<Vec<_>>());
    let done = stamps.drain(..fates.len()).zip(fates);
    let settled = done.filter(|(_, fate)| *fate == Fate::Settle);
    settled.map(|((stamp, _), _)| stamp).collect()
}

fn note_stamps<'a>(
    rounds: &mut Rounds,
    settled: impl Iterator<Item = &'a Stamp>,
    unsettled: &'a [Dated],
) {
    let all = settled.chain(unsettled.iter().map(|(stamp, _)| stamp));
    let in_bitcoin = all.filter(|stamp| stamp.is_in_bitcoin());
    rounds.anchored = in_bitcoin.map(|stamp| stamp.head().size).max().unwrap_or(0);
    let by_size = |(stamp, made_at): &Dated| (stamp.head().size, *made_at);
    rounds.unsettled = unsettled.iter().map(by_size).collect();
    let pending = unsettled.iter().flat_map(|(stamp, _)| stamp.commitments());
    let pending: HashSet<_> = pending.map(|commitment| commitment.hash()).collect();
    rounds.sources.retain(|hash, _| pending.contains(hash));
    // If the largest was dropped, the log is stamped again.
    let settled_last = rounds.stamped.filter(|(size, _)| *size == rounds.anchored);
    rounds.stamped = unsettled.last().map(by_size).or(settled_last);
}

fn write(
    store: &mut Store,
    stored: &[Stamp],
    to_settle: &[Stamp],
    unsettled: &[Dated],
) -> Result<(), StoreError> {
    for old in stored {
        if unsettled
            .iter()
            .all(|(stamp, _)| stamp.head() != old.head())
        {
            store.forget_recent::<Stamp>(old.head().size)?;
        }
    }
    for stamp in to_settle {
        store.put_voucher(Shelf::Settled, stamp)?;
    }
    for (stamp, _) in unsettled
        .iter()
        .filter(|(stamp, _)| !stored.contains(stamp))
    {
        store.put_voucher(Shelf::Recent, stamp)?;
    }
    Ok(())
}
