//! A PostgreSQL server of a test's own, on loopback. It is stopped when it is dropped.

use std::{
    env, fs,
    os::unix::{fs::chown, process::CommandExt},
    path::PathBuf,
    process::Command,
};

use crate::{Run, Sandbox, free_port};

pub struct Postgres {
    /// Its files are in `data` here.
    pub sandbox: Sandbox,
    pub port: u16,
    /// PostgreSQL refuses to run as root.
    user: Option<u32>,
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
        Self::made_by("initdb --pgdata data --username signer --auth trust --no-sync --no-locale")
    }

    /// A second server, which streams from this one until it is promoted.
    pub fn standby(&self) -> Self {
        let options = "--pgdata data --write-recovery-conf --checkpoint fast --no-sync";
        Self::made_by(&format!(
            "pg_basebackup {options} --dbname {}",
            self.url("postgres")
        ))
    }

    fn made_by(line: &str) -> Self {
        const NOBODY: u32 = 65534;
        let server = Self {
            sandbox: Sandbox::new(),
            port: free_port(),
            user: rustix::process::geteuid().is_root().then_some(NOBODY),
        };
        server.own("");
        Run::of(&mut server.command(line), b"").ok();
        server.configure(&format!(
            "port = {}\nlisten_addresses = '127.0.0.1'\nunix_socket_directories = ''",
            server.port
        ));
        server.start();
        server
    }

    /// Gives a file in its sandbox to the server's user.
    pub fn own(&self, name: &str) {
        chown(self.sandbox.path(name), self.user, self.user).unwrap();
    }

    /// One of PostgreSQL's programs, as the server's user.
    pub fn command(&self, line: &str) -> Command {
        let mut command = self
            .sandbox
            .command(&format!("{}/{line}", programs().display()));
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    /// Adds to postgresql.conf, for the next start.
    pub fn configure(&self, lines: &str) {
        self.sandbox.write(
            "data/postgresql.conf",
            format!("{}\n{lines}\n", self.sandbox.read("data/postgresql.conf")),
        );
    }

    pub fn start(&self) {
        let run = Run::of(
            &mut self.command("pg_ctl --pgdata data --log server.log --wait start"),
            b"",
        );
        assert_eq!(run.code, 0, "{run:?}\n{}", self.sandbox.read("server.log"));
    }

    /// `mode` is `fast`, or `immediate` for a crash.
    pub fn stop(&self, mode: &str) -> Run {
        Run::of(
            &mut self.command(&format!("pg_ctl --pgdata data --mode {mode} --wait stop")),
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
