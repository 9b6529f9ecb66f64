//! The database's side of a run: the server, and each replica's links to the hosts in its URL.

use pith_signer_harness::{Clock, Machine, Pooler, Postgres, Proxy, Ways};

const REPLICAS: usize = 3;
/// Nothing can listen here.
const NO_SERVER: u16 = 0;

pub struct Hosts {
    /// For each host, every replica's link to it.
    links: Vec<[Proxy; REPLICAS]>,
    /// The host that has the server. The other is spare.
    primary: usize,
    _pooler: Option<Pooler>,
    pub server: Postgres,
}

impl Hosts {
    /// The spare comes first, so that each new connection has to get past it.
    pub fn with_a_spare(clock: &Clock) -> Self {
        let server = Postgres::on(Machine {
            clock: Some(clock.clone()),
            small_disk: true,
        });
        Self {
            links: vec![links_to(NO_SERVER), links_to(server.port)],
            primary: 1,
            _pooler: None,
            server,
        }
    }

    /// A commit that does not ask to be synchronous stays in the server's memory for seconds.
    pub fn behind_a_pooler() -> Self {
        let server = Postgres::new();
        server.configure("synchronous_commit = off\nwal_writer_delay = 10s");
        server.stop("fast").ok();
        server.start();
        // Otherwise a setting that was meant for one session soon reaches them all, and hides the fault.
        let forgetful = "server_reset_query = RESET ALL\nserver_reset_query_always = 1";
        let pooler = Pooler::with(&server, forgetful);
        Self {
            links: vec![links_to(pooler.port)],
            primary: 0,
            _pooler: Some(pooler),
            server,
        }
    }

    /// Each replica's table for its settings.
    pub fn settings(&self) -> Vec<String> {
        let table = |replica: usize| {
            let address = |links: &[Proxy; REPLICAS]| format!("127.0.0.1:{}", links[replica].port);
            let hosts = Vec::from_iter(self.links.iter().map(address)).join(",");
            format!("[postgres]\nurl = 'postgresql://signer@{hosts}/postgres'\n")
        };
        (0..REPLICAS).map(table).collect()
    }

    /// A replica's link to the server.
    pub fn link(&self, replica: usize) -> &Proxy {
        &self.links[self.primary][replica]
    }

    /// `mode` is `fast`, or `immediate` for a crash.
    pub fn restart(&self, mode: &str) {
        self.server.stop(mode).ok();
        self.server.start();
    }

    pub fn hang_the_spare(&self) {
        self.hang(self.spare());
    }

    /// Gives the server a synchronous standby on the spare host, crashes it, and promotes the standby.
    /// The replicas hear nothing of the crash if the host hangs.
    pub fn fail_over(&mut self, hangs: bool) {
        let standby = self.server.synchronous_standby();
        self.point(self.spare(), standby.port);
        if hangs {
            self.hang(self.primary);
        }
        self.server.stop("immediate").ok();
        self.point(self.primary, NO_SERVER);
        standby.promote();
        self.server = standby;
        self.primary = self.spare();
    }

    pub fn heal(&self) {
        self.links.iter().flatten().for_each(Proxy::heal);
    }

    fn spare(&self) -> usize {
        1 - self.primary
    }

    fn hang(&self, host: usize) {
        for link in &self.links[host] {
            link.black_hole(Ways::Both);
        }
    }

    fn point(&self, host: usize, port: u16) {
        for link in &self.links[host] {
            link.point_at(port);
        }
    }
}

fn links_to(port: u16) -> [Proxy; REPLICAS] {
    std::array::from_fn(|_| Proxy::to(port))
}
