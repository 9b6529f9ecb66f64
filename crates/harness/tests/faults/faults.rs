//! The faults, and the processes that they are done to.

use std::{thread, time::Duration};

use pith_signer_harness::{Cluster, Cut, Postgres, Proxy};
use rand::{RngExt, rngs::StdRng};
use rustix::process::Signal;

use crate::load::Load;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Kill,
    KillInsideCommit,
    Freeze,
    FreezeInsideCommit,
    DatabaseRestart,
    DatabaseCrash,
    CutBeforeCommitLands,
    CutAfterCommitLands,
}

pub struct Target {
    pub cluster: Cluster,
    /// One for each replica.
    proxies: Vec<Proxy>,
    database: Option<Postgres>,
}

impl Target {
    pub fn postgres() -> Self {
        let database = Postgres::new();
        let proxies: Vec<_> = (0..3).map(|_| Proxy::new(&database)).collect();
        let cluster = Cluster::serving(&proxies.iter().map(Proxy::settings).collect::<Vec<_>>());
        Self {
            cluster,
            proxies,
            database: Some(database),
        }
    }

    pub fn sqlite() -> Self {
        Self {
            cluster: Cluster::serving(&[String::new()]),
            proxies: Vec::new(),
            database: None,
        }
    }

    pub fn name(&self) -> &'static str {
        if self.database.is_some() {
            "PostgreSQL, three replicas"
        } else {
            "SQLite"
        }
    }

    /// The longest pause between a builder's calls. No proxy can find SQLite's commits, so they
    /// must be frequent enough for a kill to land in one.
    pub fn pause(&self) -> Duration {
        Duration::from_millis(if self.database.is_some() { 50 } else { 8 })
    }

    /// Faults are dealt from a shuffled deck, so that even a short run has every kind. The slow
    /// kinds are the rare ones.
    pub fn deck(&self) -> Vec<Fault> {
        use Fault::*;
        if self.database.is_none() {
            return vec![Kill];
        }
        let common = [Kill, Freeze, CutBeforeCommitLands, CutAfterCommitLands].repeat(3);
        [
            &common[..],
            &[
                KillInsideCommit,
                FreezeInsideCommit,
                DatabaseRestart,
                DatabaseCrash,
            ],
        ]
        .concat()
    }

    /// Does one fault and undoes it. What it draws from `random` does not depend on timing.
    pub fn suffer(&mut self, fault: Fault, load: &Load, random: &mut StdRng) {
        let number = random.random_range(0..self.cluster.urls().len());
        let delay = Duration::from_millis(random.random_range(0..60));
        let length = Duration::from_millis(random.random_range(0..400));
        thread::sleep(delay);
        let hold_commit = || self.proxies[number].hold_next_commit()();
        match fault {
            Fault::Kill | Fault::KillInsideCommit => {
                let held = (fault == Fault::KillInsideCommit).then(hold_commit);
                self.cluster.kill(number);
                drop(held);
                self.cluster.start(number);
            }
            Fault::Freeze | Fault::FreezeInsideCommit => {
                let held = (fault == Fault::FreezeInsideCommit).then(hold_commit);
                self.cluster.daemon(number).signal(Signal::STOP);
                thread::sleep(length);
                if held.is_some() {
                    // It holds the head, so the others sign only once the database has thrown it out.
                    load.wait_for_a_signature();
                }
                drop(held);
                self.cluster.daemon(number).signal(Signal::CONT);
            }
            Fault::DatabaseRestart | Fault::DatabaseCrash => {
                let database = self.database.as_ref().unwrap();
                database
                    .stop(if fault == Fault::DatabaseCrash {
                        "immediate"
                    } else {
                        "fast"
                    })
                    .ok();
                database.start();
            }
            Fault::CutBeforeCommitLands => hold_commit().cut(Cut::BeforeItLands),
            Fault::CutAfterCommitLands => hold_commit().cut(Cut::AfterItLands),
        }
    }
}
