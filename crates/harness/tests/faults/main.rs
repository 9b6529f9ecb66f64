//! The fault harness: real daemons under load and seeded faults, and a checker of all that they
//! released. `FAULTS`, `ROLLOVERS`, `CLUSTERS` and `SEED` set a run; `scripts/faults` is the long one.

mod checker;
mod deck;
mod doctored;
mod hosts;
mod load;
mod operator;
mod parts;
mod plan;
mod report;
mod run;
mod target;

use checker::Finding;
use deck::Setup;
use plan::{Plan, setting};
use run::{run, run_one};

/// The usual run is just long enough for every kind of fault, with and without the pooler.
#[test]
#[ignore = "needs PostgreSQL, PgBouncer, cc and user namespaces"]
fn three_replicas_keep_their_promises_through_faults() {
    let setups = [Setup::Postgres, Setup::Postgres, Setup::Pooler];
    let clusters = setups.into_iter().cycle().take(setting("CLUSTERS", 3));
    run(&Vec::from_iter(clusters), 27);
}

#[test]
fn sqlite_keeps_its_promises_through_kills() {
    run(&[Setup::Sqlite], 32);
}

#[test]
#[ignore = "needs cc"]
fn sqlite_keeps_its_promises_through_clock_steps() {
    run(&[Setup::SqliteWithClock], 14);
}

#[test]
#[ignore = "needs cc, and LD_PRELOAD"]
fn sqlite_keeps_its_promises_through_power_cuts() {
    run(&[Setup::SqliteWithPower], 32);
}

#[test]
#[ignore = "needs cc, and LD_PRELOAD"]
fn a_power_cut_loses_signatures_when_the_syncs_are_taken_out() {
    let plan = Plan::share_out(&[Setup::SqliteWithoutSyncs], 1, 0).remove(0);
    let findings = run_one(plan).err().expect("the checker finds something");
    let is_loss = |finding| matches!(finding, &Finding::SignatureLost(_));
    assert!(findings.iter().any(is_loss), "{findings:?}");
}
