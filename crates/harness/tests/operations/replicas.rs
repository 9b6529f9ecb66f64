//! What the tests ask of one replica of a cluster.

use pith_signer_client::Options;
use pith_signer_harness::{Cluster, Daemon, Postgres, eventually};

use crate::calls::{connect, try_signing};

/// The outcome of one Sign call, on the daemon's own socket.
pub fn sign_once(daemon: &Daemon) -> String {
    try_signing(&connect(Options::new(&daemon.socket)))
}

/// `ready`, or the reason for which it is not.
pub fn readiness(daemon: &Daemon) -> String {
    let reply = daemon.probe("/readyz");
    reply.text().split([':', '\n']).next().unwrap().into()
}

#[track_caller]
pub fn wait_for(daemon: &Daemon, wanted: &str) {
    eventually(wanted, || readiness(daemon) == wanted);
}

pub fn restart(cluster: &mut Cluster, replica: usize) {
    cluster.kill(replica);
    cluster.start(replica);
}

/// Copies the database's files, for [`put_back`].
pub fn copy_files(database: &Postgres) {
    database.stop("fast").ok();
    database.sandbox.run("cp -a data earlier").ok();
    database.start();
}

pub fn put_back(database: &Postgres) {
    database.stop("immediate").ok();
    database.sandbox.run("rm -r data").ok();
    database.sandbox.run("mv earlier data").ok();
    database.start();
}
