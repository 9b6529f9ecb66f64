//! Runs the built programs as their users do, for the tests, the fault harness and the benchmark.
//! Everything here panics on failure, with what the programs printed.

mod builders;
mod calendar;
mod certificates;
mod clock;
mod cluster;
mod daemon;
pub mod documents;
pub mod manual;
mod nginx;
mod pooler;
mod postgres;
mod power;
mod programs;
mod proxy;
mod release;
mod sandbox;
mod small_disk;
mod softhsm;
pub mod web_server;
mod wire;
mod witness;

pub use builders::Builders;
pub use calendar::Calendar;
pub use certificates::Authority;
pub use clock::Clock;
pub use cluster::Cluster;
pub use daemon::{Daemon, Reply};
pub use nginx::Nginx;
pub use pooler::Pooler;
pub use postgres::{Machine, Postgres};
pub use power::Power;
pub use programs::{program, repository};
pub use proxy::{Cut, Held, Proxy, Ways};
pub use release::Release;
pub use sandbox::{Run, Sandbox, eventually, free_port, peak_memory};
pub use softhsm::SoftHsm;
pub use wire::{Kind, Message};
pub use witness::{Conduct, Witness};
