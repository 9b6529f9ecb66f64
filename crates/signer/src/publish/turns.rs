//! Replicas take turns at asking outsiders. Whoever finds a round due claims it in the store, asks with
//! no lock held, and leaves there what the next one needs to know.

use std::time::{Duration, SystemTime};

use pith_signer_core::{log::Head, time::Time};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::{error::PublishError, reader::Reader};
use crate::store::{Duty, HeadRow, Store, StoreError, StoreStatus};

/// What replicas share about one duty. It can all be found out again, so if it cannot be read it is new.
pub trait Shared: Clone + Default + Serialize + DeserializeOwned {
    const DUTY: Duty;
    /// Longer than any round, after which its replica is taken to have died.
    const MAX_ROUND: Duration;
}

#[derive(Default, Serialize, Deserialize)]
struct Record<S> {
    began_at: Option<Time>,
    is_under_way: bool,
    shared: S,
}

/// One replica's round.
pub struct Turn<'a> {
    reader: &'a Reader,
    head: Head,
    pub began_at: Time,
}

/// What the store said, and whether a round is now this replica's.
pub struct Look<'a, S> {
    pub shared: S,
    pub now: Time,
    pub turn: Option<Turn<'a>>,
}

/// `is_due` is given the time since the last round began, and the time now. The round is for `head`.
pub fn look<S: Shared>(
    reader: &Reader,
    head: Head,
    is_due: impl Fn(&S, Duration, Time) -> bool,
) -> Result<Look<'_, S>, PublishError> {
    let may_begin = |record: &Record<S>, row: HeadRow| {
        let now = now_at(row);
        // One that began in the future shows that the clock has been set back.
        let began_at = record
            .began_at
            .filter(|time| *time <= now.plus(S::MAX_ROUND));
        let elapsed = began_at.map_or(Duration::MAX, |time| now.since(time));
        let is_free = !record.is_under_way || elapsed > S::MAX_ROUND;
        is_free && has(row, head) && is_due(&record.shared, elapsed, now)
    };
    let (record, row, is_ours) = reader.with_store(|store| {
        let (record, row) = store.read(|store, row| Ok::<_, StoreError>((read(store)?, row)))?;
        if !may_begin(&record, row) {
            return Ok((record, row, false));
        }
        store.write(|store, row| {
            let mut record = read(store)?;
            let is_ours = may_begin(&record, row);
            if is_ours {
                record.began_at = Some(now_at(row));
                record.is_under_way = true;
                write(store, &record)?;
            }
            Ok((record, row, is_ours))
        })
    })?;
    let began_at = record.began_at.filter(|_| is_ours);
    Ok(Look {
        shared: record.shared,
        now: now_at(row),
        turn: began_at.map(|began_at| Turn {
            reader,
            head,
            began_at,
        }),
    })
}

impl Turn<'_> {
    /// Commits `work` and `shared`, unless another replica has taken over. With `is_last` the round ends.
    pub fn record<S: Shared>(
        &self,
        shared: &S,
        is_last: bool,
        work: impl FnOnce(&mut Store) -> Result<(), StoreError>,
    ) -> Result<(), PublishError> {
        self.reader.with_store(|store| {
            store.write(|store, row| {
                let mut record = read::<S>(store)?;
                if record.began_at != Some(self.began_at) || !has(row, self.head) {
                    return Ok(());
                }
                work(store)?;
                record.shared = shared.clone();
                record.is_under_way = !is_last;
                write(store, &record)
            })
        })
    }
}

/// A store that may be behind what was published must not be vouched for.
fn has(row: HeadRow, head: Head) -> bool {
    row.status == StoreStatus::Live && (row.head.size > head.size || row.head == head)
}

/// Replicas take time from the database, so that they agree on it.
fn now_at(row: HeadRow) -> Time {
    row.now.unwrap_or_else(|| Time::of(SystemTime::now()))
}

fn read<S: Shared>(store: &mut Store) -> Result<Record<S>, StoreError> {
    Ok(serde_json::from_slice(&store.duty(S::DUTY)?).unwrap_or_default())
}

fn write<S: Shared>(store: &mut Store, record: &Record<S>) -> Result<(), StoreError> {
    let json = serde_json::to_vec(record).expect("it is plain data");
    store.set_duty(S::DUTY, &json)
}
