//! One round: asks every witness at once, and stores the checkpoint as soon as it meets the quorum.

use std::{sync::mpsc, thread};

use pith_signer_core::{log::Checkpoint, time::Time, voucher::Voucher, witness::Quorum};

use super::{
    panel::Panel,
    request::ask,
    schedule::{Occasion, Rounds, Standing, WitnessReport},
};
use crate::{
    publish::{
        error::PublishError,
        reader::Reader,
        snapshot::Snapshot,
        turns::{self, Turn},
    },
    store::{Shelf, Store, StoreError},
};

/// Beside the last of each hour, which is kept for ever.
const RECENT_KEPT: u64 = 128;

/// Holds a round if one is due. It blocks.
pub fn tend(panel: &Panel, reader: &Reader) -> Result<WitnessReport, PublishError> {
    let snapshot = reader.snapshot();
    let witnesses: Vec<_> = panel.members.iter().map(|(witness, _)| witness).collect();
    let occasion = Occasion {
        size: snapshot.head.size,
        statements: snapshot.history().next_sequence(),
        witnesses: &witnesses,
        every: panel.every,
    };
    let is_due = |rounds: &Rounds, elapsed, _| rounds.is_due(&occasion, elapsed);
    let look = turns::look(reader, snapshot.head, is_due)?;
    let mut rounds = look.shared;
    if let Some(turn) = look.turn {
        hold(panel, reader, &snapshot, &turn, &mut rounds)?;
    }
    Ok(rounds.report(&witnesses))
}

fn hold(
    panel: &Panel,
    reader: &Reader,
    snapshot: &Snapshot,
    turn: &Turn,
    rounds: &mut Rounds,
) -> Result<(), PublishError> {
    let checkpoint = futures_executor::block_on(snapshot.checkpoint())?;
    let mut cosigned = checkpoint.clone();
    let mut standings = Vec::new();
    let mut is_stored = false;
    thread::scope(|scope| {
        let (answers, answered) = mpsc::channel();
        for (witness, remote) in &panel.members {
            let mut size = rounds.standing(witness).map_or(0, |standing| standing.size);
            let answers = answers.clone();
            let checkpoint = &checkpoint;
            scope.spawn(move || {
                let answer = ask(remote, &witness.key, checkpoint, &mut size, reader);
                answers.send((witness, size, answer)).ok()
            });
        }
        drop(answers);
        for (witness, size, answer) in answered {
            let problem = answer.map(|line| cosigned.add_line(line)).err();
            let problem = problem.map(|refusal| refusal.to_string());
            standings.push((witness.key.to_string(), Standing { size, problem }));
            // A witness that hangs must not keep the others' word from readers.
            if !is_stored && standings.len() < panel.members.len() {
                is_stored = record(panel, turn, &cosigned, rounds, false)?;
            }
        }
        Ok::<_, PublishError>(())
    })?;
    rounds.size = snapshot.head.size;
    rounds.statements = snapshot.history().next_sequence();
    rounds.witnesses = standings.into_iter().collect();
    if !record(panel, turn, &cosigned, rounds, true)? {
        rounds.lacked_quorum = true;
        turn.record(rounds, true, |_| Ok(()))?;
    }
    Ok(())
}

/// Does nothing, and returns `false`, unless the checkpoint meets the quorum.
fn record(
    panel: &Panel,
    turn: &Turn,
    cosigned: &Checkpoint,
    rounds: &mut Rounds,
    is_last: bool,
) -> Result<bool, PublishError> {
    let Quorum::Met(Some(time)) = panel.policy.quorum_of(cosigned) else {
        return Ok(false);
    };
    let is_new_hour = rounds.hour != hour_of(turn.began_at);
    rounds.hour = hour_of(turn.began_at);
    rounds.witnessed = Some((cosigned.head().size, time));
    rounds.lacked_quorum = false;
    turn.record(rounds, is_last, |store| keep(store, cosigned, is_new_hour))?;
    Ok(true)
}

fn hour_of(time: Time) -> u64 {
    time.seconds() / 3600
}

/// The last checkpoint of an hour covers all of that hour's, so settling it delays no entry's witnessed
/// time by more than the hour.
fn keep(store: &mut Store, cosigned: &Checkpoint, is_new_hour: bool) -> Result<(), StoreError> {
    let size_of =
        |checkpoint: &Option<Checkpoint>| checkpoint.as_ref().map(|held| held.head().size);
    let mut settled = store.last_voucher::<Checkpoint>(Shelf::Settled)?;
    let mut recent = store.last_voucher::<Checkpoint>(Shelf::Recent)?;
    if is_new_hour && size_of(&recent) > size_of(&settled) {
        settled = recent.take();
        settled.iter().try_for_each(|last| store.settle(last))?;
    }
    let is_same = |held: &Checkpoint| held.head() == cosigned.head();
    let (shelf, held) = match settled.filter(is_same) {
        Some(held) => (Shelf::Settled, Some(held)),
        None => (Shelf::Recent, recent.filter(is_same)),
    };
    let mut listed = held.unwrap_or_else(|| cosigned.clone());
    listed.merge(cosigned.clone());
    store.put_voucher(shelf, &listed)?;
    store.thin_recent::<Checkpoint>(RECENT_KEPT)?;
    store.set_newest_witnessed(cosigned)
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use pith_signer_core::{digest::Digest, log::Head, voucher::Page};
    use pith_signer_secrets::private_key::PrivateKey;

    use super::*;
    use crate::store::{Location, tests::on_both_databases};

    on_both_databases!(the_last_of_each_hour_stays_and_the_rest_are_bounded);

    fn checkpoint(size: u64) -> Checkpoint {
        let key = PrivateKey::from_seed(&[1; 32]);
        let head = Head {
            size,
            root: Digest::of(size.to_be_bytes()),
        };
        let sign = |body: &[u8]| Ok::<_, Infallible>(key.sign(body));
        Checkpoint::sign(&"a.example".parse().unwrap(), head, key.public(), sign).unwrap()
    }

    fn the_last_of_each_hour_stays_and_the_rest_are_bounded(location: &Location) {
        let fill = |store: &mut Store| {
            for size in 1..=1000 {
                keep(store, &checkpoint(size), size % 360 == 1)?;
            }
            // The log is then idle for two hours.
            keep(store, &checkpoint(1000), true)?;
            keep(store, &checkpoint(1000), true)
        };
        location.create(false, fill).unwrap();
        let mut store = location.open().unwrap();
        let mut sizes = |page| -> Vec<_> {
            let listed = store.page::<Checkpoint>(page).unwrap();
            listed.iter().map(|listed| listed.head().size).collect()
        };
        assert_eq!(sizes(Page::After(0)), [360, 720, 1000]);
        assert_eq!(sizes(Page::After(360)), [720, 1000]);
        assert_eq!(sizes(Page::Recent), Vec::from_iter(873..1000));
        assert_eq!(store.newest_witnessed().unwrap(), Some(checkpoint(1000)));
    }
}
