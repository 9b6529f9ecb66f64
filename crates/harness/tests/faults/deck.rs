//! The faults, the set-ups that they are done to, and the order in which they are dealt.

use std::collections::{BTreeSet, HashMap};

use rand::{rngs::StdRng, seq::SliceRandom};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Fault {
    Kill,
    KillInsideCommit,
    Freeze,
    FreezeInsideCommit,
    DatabaseRestart,
    DatabaseCrash,
    CutBeforeCommitLands,
    CutAfterCommitLands,
    Partition,
    SilentConnection,
    HungHost,
    Failover,
    FailoverFromHungHost,
    FullDisk,
    ClockBack,
    ClockAhead,
    ClockJump,
    PowerCut,
    TornPowerCut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setup {
    /// Three replicas, whose URL names two hosts.
    Postgres,
    /// Three replicas behind PgBouncer, on a server whose `synchronous_commit` is off.
    Pooler,
    Sqlite,
    SqliteWithClock,
    SqliteWithPower,
    /// The daemon's syncs do nothing, so the checker must find a loss.
    SqliteWithoutSyncs,
}

#[derive(Clone, Copy)]
pub struct Card {
    pub fault: Fault,
    /// How many of its kind were dealt before it.
    pub turn: usize,
}

impl Setup {
    /// Every kind comes once before any comes twice, so even a short run has them all.
    pub fn deal(self, count: usize, random: &mut StdRng) -> Vec<Card> {
        let kinds: BTreeSet<_> = self.deck().into_iter().collect();
        let mut deck = Vec::from_iter(kinds);
        let mut faults = Vec::new();
        while faults.len() < count {
            deck.shuffle(random);
            faults.append(&mut deck);
            deck = self.deck();
        }
        let mut dealt = HashMap::new();
        let card = |fault| {
            let turn = *dealt
                .entry(fault)
                .and_modify(|turn| *turn += 1)
                .or_default();
            Card { fault, turn }
        };
        faults.into_iter().take(count).map(card).collect()
    }

    fn deck(self) -> Vec<Fault> {
        use Fault::*;
        let shares: &[(Fault, usize)] = match self {
            Self::Postgres => &[
                (Kill, 3),
                (KillInsideCommit, 1),
                (Freeze, 2),
                (FreezeInsideCommit, 1),
                (DatabaseRestart, 1),
                (DatabaseCrash, 1),
                (CutBeforeCommitLands, 3),
                (CutAfterCommitLands, 3),
                (Partition, 2),
                (SilentConnection, 2),
                (HungHost, 1),
                (Failover, 1),
                (FailoverFromHungHost, 1),
                (FullDisk, 1),
                (ClockBack, 1),
                (ClockAhead, 1),
                (ClockJump, 1),
            ],
            Self::Pooler => &[
                (Kill, 2),
                (KillInsideCommit, 1),
                (FreezeInsideCommit, 1),
                (DatabaseRestart, 1),
                (DatabaseCrash, 3),
                (CutBeforeCommitLands, 2),
                (CutAfterCommitLands, 2),
                (Partition, 3),
            ],
            Self::Sqlite => &[(Kill, 1)],
            Self::SqliteWithClock => &[(Kill, 7), (ClockBack, 1), (ClockAhead, 1), (ClockJump, 1)],
            Self::SqliteWithPower => &[(PowerCut, 3), (TornPowerCut, 1)],
            Self::SqliteWithoutSyncs => &[(PowerCut, 1)],
        };
        let copies = |&(fault, count): &(Fault, usize)| vec![fault; count];
        shares.iter().flat_map(copies).collect()
    }
}
