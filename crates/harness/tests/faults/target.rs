//! The processes of one registry, and how each fault is done to them.

use std::{
    thread,
    time::{Duration, SystemTime},
};

use pith_signer_core::time::Time;
use pith_signer_harness::{Clock, Cluster, Cut, Held, Message, Power, Ways, eventually};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use rustix::process::Signal;

use crate::{
    deck::{Card, Fault, Setup},
    hosts::Hosts,
    load::Load,
    report::Tally,
};

/// Well within the hour that the daemon believes.
const LARGEST_STEP_SECONDS: i64 = 1200;
/// Far beyond that hour, yet less than the year that a start would refuse anyway.
const JUMP_SECONDS: i64 = 30 * 86_400;
/// Longer than the client's longest pause between tries.
const TIME_TO_RETRY: Duration = Duration::from_millis(600);

pub struct Target {
    pub cluster: Cluster,
    hosts: Option<Hosts>,
    /// The clock that log time is read from: the database's, or on SQLite the daemon's.
    clock: Clock,
    /// The sum of the steps that the daemons are meant to believe.
    seconds_ahead: i64,
    power: Option<Power>,
    /// Of the commits that sign: one for each of their messages.
    beginnings: Vec<Vec<Message>>,
}

impl Target {
    pub fn new(setup: Setup) -> Self {
        let clock = Clock::new();
        let hosts = match setup {
            Setup::Postgres => Some(Hosts::with_a_spare(&clock)),
            Setup::Pooler => Some(Hosts::behind_a_pooler()),
            _ => None,
        };
        let stores = hosts.as_ref().map_or(vec![String::new()], Hosts::settings);
        let mut target = Self {
            cluster: Cluster::plan(&stores),
            hosts,
            clock,
            seconds_ahead: 0,
            power: None,
            beginnings: Vec::new(),
        };
        target.make_registry(setup);
        (0..stores.len()).for_each(|replica| target.cluster.start(replica));
        if let Some(hosts) = &target.hosts {
            eventually("both kinds of commit have passed", || {
                target.cluster.signerctl(1, "sign --raw r0.toml").ok();
                hosts.link(1).beginnings_of_commits().is_some()
            });
            target.beginnings = hosts.link(1).beginnings_of_commits().unwrap();
        }
        target
    }

    fn make_registry(&mut self, setup: Setup) {
        let cluster = &mut self.cluster;
        if setup == Setup::SqliteWithClock {
            cluster.set_environment(0, self.clock.environment());
        }
        if !matches!(setup, Setup::SqliteWithPower | Setup::SqliteWithoutSyncs) {
            cluster.init().ok();
            return;
        }
        let power = self.power.insert(Power::to(&cluster.sandbox.path("r0")));
        cluster.set_environment(0, power.environment());
        cluster.init().ok();
        // What `init` reported as made must be on the disk too.
        power.cut(|| false);
        if setup == Setup::SqliteWithoutSyncs {
            cluster.set_environment(0, power.environment_without_syncs());
        }
    }

    /// The longest rest between a builder's calls. No proxy can find SQLite's commits, so they must be
    /// frequent enough for a kill to land in one.
    pub fn rest(&self) -> Duration {
        Duration::from_millis(if self.hosts.is_some() { 300 } else { 8 })
    }

    /// The time by a clock that has made no jump.
    pub fn now(&self) -> Time {
        let ahead = Duration::from_secs(self.seconds_ahead.unsigned_abs());
        Time::EPOCH.plus(SystemTime::UNIX_EPOCH.elapsed().unwrap() + ahead)
    }

    /// Does one fault and undoes it. What it draws from `random` does not depend on timing.
    pub fn suffer(&mut self, card: Card, load: &Load, random: &mut StdRng, tally: &mut Tally) {
        let Card { fault, turn } = card;
        let victim = random.random_range(0..self.cluster.urls().len());
        let length = Duration::from_millis(random.random_range(0..400));
        thread::sleep(Duration::from_micros(random.random_range(0..60_000)));
        match fault {
            Fault::Kill => self.kill(victim, None),
            Fault::KillInsideCommit => self.kill(victim, Some(self.hold_commit(victim))),
            Fault::Freeze => self.freeze(victim, || thread::sleep(length)),
            Fault::FreezeInsideCommit => {
                let held = self.hold_commit(victim);
                // It holds the head, so the others sign only once the database has thrown it out.
                self.freeze(victim, || {
                    load.wait_for_a_builder();
                    drop(held);
                });
            }
            Fault::DatabaseRestart => self.hosts().restart("fast"),
            Fault::DatabaseCrash => self.hosts().restart("immediate"),
            Fault::CutBeforeCommitLands => self.hold_commit(victim).cut(Cut::BeforeItLands),
            Fault::CutAfterCommitLands => self.hold_commit(victim).cut(Cut::AfterItLands),
            Fault::Partition | Fault::SilentConnection => {
                // Every message has its turn, starting where the head is held, for a short run's sake.
                let position = (self.beginnings.len() / 4 + turn) % self.beginnings.len();
                self.partition(victim, position, fault, random.random());
                tally.messages_hit.insert(position);
                tally.messages = self.beginnings.len();
                self.heal_once_all_sign(load);
            }
            Fault::HungHost => {
                self.hosts().hang_the_spare();
                self.hosts().restart("fast");
                self.heal_once_all_sign(load);
            }
            Fault::Failover | Fault::FailoverFromHungHost => {
                let hosts = self.hosts.as_mut().unwrap();
                hosts.fail_over(fault == Fault::FailoverFromHungHost);
                self.heal_once_all_sign(load);
            }
            Fault::FullDisk => {
                self.hosts().server.fill_disk();
                eventually("no replica is ready", || {
                    let mut replicas = self.cluster.running();
                    replicas.all(|replica| replica.probe("/readyz").status == 503)
                });
                thread::sleep(TIME_TO_RETRY + length);
                self.hosts().server.free_disk();
            }
            Fault::ClockBack => {
                let step = random.random_range(1..=LARGEST_STEP_SECONDS);
                self.clock.set_ahead(self.seconds_ahead - step);
                load.wait_for_every_builder();
                self.clock.set_ahead(self.seconds_ahead);
            }
            Fault::ClockAhead => {
                self.seconds_ahead += random.random_range(1..=LARGEST_STEP_SECONDS);
                self.clock.set_ahead(self.seconds_ahead);
            }
            Fault::ClockJump => self.jump_clock(victim),
            Fault::PowerCut | Fault::TornPowerCut => {
                let mut random = StdRng::from_rng(random);
                self.cluster.kill(victim);
                let survives = || fault == Fault::TornPowerCut && random.random();
                tally.writes_dropped += self.power.as_mut().unwrap().cut(survives);
                self.cluster.start(victim);
            }
        }
    }

    fn hosts(&self) -> &Hosts {
        self.hosts.as_ref().expect("the set-up has PostgreSQL")
    }

    fn hold_commit(&self, replica: usize) -> Held {
        self.hosts().link(replica).hold_next_commit()()
    }

    fn kill(&mut self, replica: usize, held: Option<Held>) {
        self.cluster.kill(replica);
        drop(held);
        self.cluster.start(replica);
    }

    fn freeze(&self, replica: usize, meanwhile: impl FnOnce()) {
        self.cluster.daemon(replica).signal(Signal::STOP);
        meanwhile();
        self.cluster.daemon(replica).signal(Signal::CONT);
    }

    /// Black-holes a replica's link, or one connection of it, from a message of a commit onwards.
    fn partition(&self, replica: usize, position: usize, fault: Fault, both_ways: bool) {
        let link = self.hosts().link(replica);
        let held = link.hold_after(&self.beginnings[position])();
        let ways = match held.message.kind.is_request() {
            _ if both_ways => Ways::Both,
            true => Ways::Requests,
            false => Ways::Replies,
        };
        if fault == Fault::Partition {
            link.black_hole(ways);
        } else {
            held.black_hole(ways);
        }
    }

    /// Signing has to resume while the fault is still there.
    fn heal_once_all_sign(&self, load: &Load) {
        load.wait_for_every_builder();
        self.hosts().heal();
    }

    /// A replica that has seen the jump is started again, and must still refuse. The checker finds any
    /// entry that has the false date.
    fn jump_clock(&mut self, replica: usize) {
        self.clock.set_ahead(self.seconds_ahead + JUMP_SECONDS);
        eventually("the replica sees the jump", || {
            let readiness = self.cluster.daemon(replica).probe("/readyz");
            readiness.status == 503 && readiness.text().contains("clock")
        });
        self.kill(replica, None);
        thread::sleep(TIME_TO_RETRY);
        self.clock.set_ahead(self.seconds_ahead);
    }
}
