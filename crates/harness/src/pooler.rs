//! A PgBouncer of a test's own, on loopback. It is stopped when it is dropped.

use std::{
    fs::{self, File},
    net::TcpStream,
    os::unix::fs::chown,
    process::Child,
};

use crate::{
    Postgres, Sandbox, eventually, free_port,
    postgres::{as_server_user, server_user},
    repository,
};

pub struct Pooler {
    pub port: u16,
    child: Child,
    sandbox: Sandbox,
}

impl Pooler {
    /// In transaction mode. Server connections take turns, so whatever a client leaves in a session
    /// is soon not there.
    pub fn new(database: &Postgres) -> Self {
        Self::with(database, "")
    }

    /// `lines` override its settings, such as `pool_mode = statement`.
    pub fn with(database: &Postgres, lines: &str) -> Self {
        let sandbox = Sandbox::new();
        chown(sandbox.path(""), server_user(), server_user()).unwrap();
        let port = free_port();
        let server = database.port;
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={server}\n\
             [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
             auth_type = trust\nauth_file = users\npool_mode = transaction\n\
             server_round_robin = 1\nmin_pool_size = 4\nserver_login_retry = 1\n{lines}\n"
        );
        sandbox.write("pgbouncer.ini", settings);
        sandbox.write("users", "\"signer\" \"\"\n");
        // The server's user may not be able to reach the checkout.
        let program = sandbox.path("pgbouncer");
        let installed = repository().join(".tools/bin/pgbouncer");
        let copy = format!("install {} {}", installed.display(), program.display());
        let copied = sandbox.run(&copy);
        assert_eq!(copied.code, 0, "PgBouncer is missing; run scripts/test");
        let line = format!("{} pgbouncer.ini", program.display());
        let log = File::create(sandbox.path("pgbouncer.log")).unwrap();
        let child = as_server_user(sandbox.command(&line)).stderr(log).spawn();
        let mut pooler = Self {
            port,
            child: child.unwrap(),
            sandbox,
        };
        eventually("PgBouncer listens", || {
            let ended = pooler.child.try_wait().unwrap();
            assert!(ended.is_none(), "{}", pooler.log());
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        pooler
    }

    pub fn url(&self) -> String {
        format!("postgresql://signer@127.0.0.1:{}/postgres", self.port)
    }

    /// Its table for the daemon's settings.
    pub fn settings(&self) -> String {
        format!("[postgres]\nurl = \"{}\"\n", self.url())
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.sandbox.path("pgbouncer.log")).unwrap()
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
