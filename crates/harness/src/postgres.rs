//! A PostgreSQL server of a test's own, on loopback. It is stopped when it is dropped.

use std::{
    env, fs,
    os::unix::{
        fs::{chown, symlink},
        process::CommandExt,
    },
    path::PathBuf,
    process::Command,
};

use crate::{Clock, Run, Sandbox, eventually, free_port, small_disk::SmallDisk};

pub struct Postgres {
    /// Its files are in `data` here.
    pub sandbox: Sandbox,
    pub port: u16,
    machine: Machine,
    disk: Option<SmallDisk>,
}

/// What a server runs on. Its standbys run on the like.
#[derive(Clone, Default)]
pub struct Machine {
    /// Log time on PostgreSQL is the server's, so this is the clock that replicas sign by.
    pub clock: Option<Clock>,
    /// Whether its files are on a disk that can be filled.
    pub small_disk: bool,
}

/// PostgreSQL and PgBouncer refuse to run as root.
pub(crate) fn server_user() -> Option<u32> {
    const NOBODY: u32 = 65534;
    rustix::process::geteuid().is_root().then_some(NOBODY)
}

pub(crate) fn as_server_user(mut command: Command) -> Command {
    if let Some(user) = server_user() {
        command.uid(user).gid(user);
    }
    command
}

/// `PG_BIN`, or else the newest of Debian's builds.
fn programs() -> PathBuf {
    let version = |folder: &PathBuf| {
        folder
            .file_name()
            .and_then(|name| name.to_str()?.parse::<u32>().ok())
    };
    let installed = fs::read_dir("/usr/lib/postgresql")
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    let debian = installed
        .filter(|folder| folder.join("bin/initdb").exists())
        .max_by_key(version)
        .map(|folder| folder.join("bin"));
    env::var_os("PG_BIN")
        .map(PathBuf::from)
        .or(debian)
        .expect("PostgreSQL is not installed; run scripts/test, or set PG_BIN")
}

impl Postgres {
    /// Makes a cluster and starts it. The user `signer` needs no password.
    pub fn new() -> Self {
        Self::on(Machine::default())
    }

    pub fn on(machine: Machine) -> Self {
        let line = "initdb --pgdata data --username signer --auth trust -N --no-locale";
        Self::made_by(line, machine)
    }

    /// A second server, which streams from this one until it is promoted.
    pub fn standby(&self) -> Self {
        let options = "--pgdata data --write-recovery-conf --checkpoint fast --no-sync";
        let line = format!("pg_basebackup {options} --dbname {}", self.url("postgres"));
        Self::made_by(&line, self.machine.clone())
    }

    /// A standby that every commit here waits for.
    pub fn synchronous_standby(&self) -> Self {
        let standby = self.standby();
        self.wait_for_standbys("*");
        eventually("the standby is synchronous", || {
            self.sql("postgres", "SELECT sync_state FROM pg_stat_replication") == "sync"
        });
        standby
    }

    /// Makes a standby a primary, with no standby of its own.
    pub fn promote(&self) {
        self.wait_for_standbys("");
        Run::of(&mut self.command("pg_ctl --pgdata data -w promote"), b"").ok();
    }

    fn wait_for_standbys(&self, names: &str) {
        let setting = format!("ALTER SYSTEM SET synchronous_standby_names = '{names}'");
        self.sql("postgres", &format!("{setting}; SELECT pg_reload_conf()"));
    }

    fn made_by(line: &str, machine: Machine) -> Self {
        let mut server = Self {
            sandbox: Sandbox::new(),
            port: free_port(),
            machine,
            disk: None,
        };
        server.own("");
        if server.machine.small_disk {
            let disk = SmallDisk::owned_by(server_user(), 256);
            symlink(disk.path(), server.sandbox.path("data")).unwrap();
            server.disk = Some(disk);
        }
        Run::of(&mut server.command(line), b"").ok();
        server.configure(&format!(
            "port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''",
            server.port
        ));
        if server.machine.small_disk {
            server.configure("min_wal_size = 32MB\nmax_wal_size = 64MB");
        }
        server.start();
        server
    }

    /// Takes all the room that is left. Writes go on until a table or the WAL has to grow, which
    /// takes a few dozen signatures.
    pub fn fill_disk(&self) {
        self.disk().fill();
    }

    /// A server that has no room for its WAL shuts down, so this starts it again if need be.
    pub fn free_disk(&self) {
        self.disk().free();
        eventually("the server accepts connections", || {
            if Run::of(&mut self.command("pg_ctl --pgdata data status"), b"").code != 0 {
                self.start();
            }
            let line = format!("pg_isready --dbname {}", self.url("postgres"));
            Run::of(&mut self.command(&line), b"").code == 0
        });
    }

    fn disk(&self) -> &SmallDisk {
        self.disk.as_ref().expect("the machine has a small disk")
    }

    /// Gives a file in its sandbox to the server's user.
    pub fn own(&self, name: &str) {
        chown(self.sandbox.path(name), server_user(), server_user()).unwrap();
    }

    /// One of PostgreSQL's programs, as the server's user.
    pub fn command(&self, line: &str) -> Command {
        let line = format!("{}/{line}", programs().display());
        as_server_user(self.sandbox.command(&line))
    }

    /// Adds to postgresql.conf, for the next start.
    pub fn configure(&self, lines: &str) {
        self.sandbox.write(
            "data/postgresql.conf",
            format!("{}\n{lines}\n", self.sandbox.read("data/postgresql.conf")),
        );
    }

    pub fn start(&self) {
        let mut command = self.command("pg_ctl --pgdata data --log server.log -w start");
        command.envs(self.machine.clock.iter().flat_map(Clock::environment));
        let run = Run::of(&mut command, b"");
        assert_eq!(run.code, 0, "{run:?}\n{}", self.sandbox.read("server.log"));
    }

    /// `mode` is `fast`, or `immediate` for a crash.
    pub fn stop(&self, mode: &str) -> Run {
        Run::of(
            &mut self.command(&format!("pg_ctl --pgdata data --mode {mode} -w stop")),
            b"",
        )
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgresql://signer@127.0.0.1:{}/{database}", self.port)
    }

    /// Its table for the daemon's settings. The database `postgres` is there from the start.
    pub fn settings(&self, database: &str) -> String {
        format!("[postgres]\nurl = \"{}\"\n", self.url(database))
    }

    /// The rows, one a line.
    pub fn sql(&self, database: &str, sql: &str) -> String {
        let line = format!(
            "psql --no-psqlrc --quiet --tuples-only --no-align --set ON_ERROR_STOP=1 {}",
            self.url(database)
        );
        Run::of(&mut self.command(&line), sql.as_bytes())
            .ok()
            .stdout
            .trim()
            .into()
    }
}

impl Default for Postgres {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop("immediate");
    }
}
