//! What PostgreSQL costs against SQLite, and what replicas and distance cost on it.

use std::time::Duration;

use pith_signer_harness::{Postgres, Sandbox};

use crate::{
    distance,
    figure::{Target::*, Unit::*, row},
    load::{BATCHES, ONE_AT_A_TIME, SINGLES, Shape, measure},
    rounds,
    signer::Signer,
    variants,
};

const FAR: Duration = Duration::from_millis(2);
const MANY_SINGLES: Shape = Shape {
    in_flight: 256,
    batch: 1,
};

/// Its daemons stop before its database does.
struct Registry {
    signer: Signer,
    _database: Postgres,
}

impl Registry {
    fn start(replicas: usize, round_trip: Option<Duration>) -> Self {
        let database = Postgres::new();
        let relay = round_trip.map(|round_trip| distance::relay_to(database.port, round_trip));
        let port = relay.unwrap_or(database.port);
        let table = format!("[postgres]\nurl = 'postgresql://signer@127.0.0.1:{port}/postgres'");
        Self {
            signer: Signer::start(Sandbox::new(), &table, false, replicas),
            _database: database,
        }
    }
}

pub fn run() {
    let near = Registry::start(1, None);
    variants::compare("PostgreSQL, against SQLite", &near.signer, &Signer::plain());
    let three = Registry::start(3, None);
    for (what, shape, target) in [
        ("single calls", SINGLES, AtLeast(0.8)),
        ("batches", BATCHES, Report),
    ] {
        let what = format!("Three replicas, against one: {what}");
        row(&what, PerSecond, target, rates(&three, &near, shape));
    }
    drop(three);

    let far = Registry::start(1, Some(FAR));
    let added = |_| {
        let [far, near] = [&far, &near].map(|one| measure(&one.signer, ONE_AT_A_TIME).median);
        (far - near, distance::measure(FAR))
    };
    row(
        "What 2 ms to the database add to one call, against a round trip",
        Milliseconds,
        Nearest(1.0),
        rounds().map(added),
    );
    row(
        "Three replicas, against one, at that distance: 256 single calls in flight",
        PerSecond,
        AtLeast(0.9),
        rates(&Registry::start(3, Some(FAR)), &far, MANY_SINGLES),
    );
}

fn rates(ours: &Registry, against: &Registry, shape: Shape) -> Vec<(f64, f64)> {
    let rate = |registry: &Registry| measure(&registry.signer, shape).rate;
    rounds().map(|_| (rate(ours), rate(against))).collect()
}
