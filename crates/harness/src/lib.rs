//! Runs the built programs as their users do, for the tests, the fault harness and the benchmark.
//! Everything here panics on failure, with what the programs printed.

mod builders;
mod certificates;
mod cluster;
mod daemon;
pub mod documents;
pub mod manual;
mod nginx;
mod postgres;
mod programs;
mod proxy;
mod release;
mod sandbox;
mod softhsm;

pub use builders::Builders;
pub use certificates::Authority;
pub use cluster::Cluster;
pub use daemon::{Daemon, Reply};
pub use nginx::Nginx;
pub use postgres::Postgres;
pub use programs::{program, repository};
pub use proxy::{Cut, HeldCommit, Proxy};
pub use release::Release;
pub use sandbox::{Run, Sandbox, eventually, free_port, peak_memory};
pub use softhsm::SoftHsm;
