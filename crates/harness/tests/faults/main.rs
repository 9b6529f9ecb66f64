//! The fault harness: real daemons under load and seeded faults, and a checker of all that they
//! released. `FAULTS`, `ROLLOVERS` and `SEED` set a run; `scripts/faults` is the long one.

mod checker;
mod doctored;
mod faults;
mod load;
mod operator;
mod parts;
mod run;

use run::{Plan, run};

#[test]
#[ignore = "needs PostgreSQL"]
fn three_replicas_keep_their_promises_through_faults() {
    run(faults::Target::postgres(), &Plan::from_env());
}

#[test]
fn sqlite_keeps_its_promises_through_kills() {
    run(faults::Target::sqlite(), &Plan::from_env());
}
