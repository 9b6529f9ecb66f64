//! The replicas of one registry. Each has a data folder of its own, and keeps its addresses when it
//! is started again.

use std::process::Command;

use pith_signer_client::{Client, Options};

use crate::{Daemon, Run, Sandbox, free_port};

pub struct Cluster {
    replicas: Vec<Replica>,
    /// Has `seal.key`, `builder.token`, `recovery.key`, and `rN` and `rN.toml` for each replica.
    pub sandbox: Sandbox,
}

struct Replica {
    daemon: Option<Daemon>,
    http: u16,
    grpc: u16,
    /// All but the store's table.
    settings: String,
    program: &'static str,
    environment: Vec<(&'static str, String)>,
}

impl Cluster {
    /// One replica for each `[postgres]` table; an empty one is SQLite. Nothing is made or started.
    pub fn plan(stores: &[String]) -> Self {
        let sandbox = Sandbox::new();
        let caller = sandbox
            .run("signerctl token new builder --allow digest,admin")
            .ok()
            .stdout;
        sandbox
            .run("signerctl recovery keygen --out recovery.key")
            .ok();
        let replica = |_| {
            let http = free_port();
            let grpc = free_port();
            let settings = format!(
                "http.listen = '127.0.0.1:{http}'\ngrpc.listen = '127.0.0.1:{grpc}'\n\
                 metrics.listen = '127.0.0.1:0'\nseal.key_file = 'seal.key'\n{caller}\n"
            );
            Replica {
                daemon: None,
                http,
                grpc,
                settings,
                program: "signerd",
                environment: Vec::new(),
            }
        };
        let cluster = Self {
            replicas: stores.iter().map(replica).collect(),
            sandbox,
        };
        for (number, store) in stores.iter().enumerate() {
            cluster.set_store(number, store);
        }
        cluster
    }

    /// A new registry, with every replica serving.
    pub fn serving(stores: &[String]) -> Self {
        let mut cluster = Self::plan(stores);
        cluster.init().ok();
        (0..stores.len()).for_each(|number| cluster.start(number));
        cluster
    }

    pub fn init(&self) -> Run {
        self.signerd(
            0,
            "init --origin registry.example --recovery-key recovery.key.pub",
        )
    }

    /// For the replica's next start or command.
    pub fn set_store(&self, number: usize, store: &str) {
        self.sandbox.write(
            &format!("r{number}.toml"),
            format!("{}{store}", self.replicas[number].settings),
        );
    }

    /// Such as `released-signerd`, for the replica's next start or command.
    pub fn set_program(&mut self, number: usize, program: &'static str) {
        self.replicas[number].program = program;
    }

    /// Such as a [`Clock`](crate::Clock)'s, for the replica's next start or command.
    pub fn set_environment(&mut self, number: usize, environment: Vec<(&'static str, String)>) {
        self.replicas[number].environment = environment;
    }

    pub fn signerd(&self, number: usize, arguments: &str) -> Run {
        Run::of(&mut self.signerd_command(number, arguments), b"")
    }

    /// The error is what the daemon printed before it ended.
    pub fn try_start(&mut self, number: usize) -> Result<(), String> {
        self.try_start_with(number, "")
    }

    /// With options for `serve`, such as `--accept-clock`.
    pub fn try_start_with(&mut self, number: usize, options: &str) -> Result<(), String> {
        let command = self.signerd_command(number, &format!("serve {options}"));
        let daemon = self.sandbox.start_command(command)?;
        self.replicas[number].daemon = Some(daemon);
        Ok(())
    }

    pub fn start(&mut self, number: usize) {
        self.try_start(number)
            .unwrap_or_else(|log| panic!("replica {number} did not start:\n{log}"));
    }

    /// With SIGTERM.
    pub fn stop(&mut self, number: usize) {
        let daemon = self.replicas[number].daemon.take();
        daemon.expect("the replica is running").stop();
    }

    /// As `kill -9`.
    pub fn kill(&mut self, number: usize) {
        self.replicas[number].daemon = None;
    }

    pub fn daemon(&self, number: usize) -> &Daemon {
        self.replicas[number]
            .daemon
            .as_ref()
            .expect("the replica is running")
    }

    pub fn running(&self) -> impl Iterator<Item = &Daemon> {
        self.replicas
            .iter()
            .filter_map(|replica| replica.daemon.as_ref())
    }

    /// Every replica's public site.
    pub fn urls(&self) -> Vec<String> {
        self.replicas
            .iter()
            .map(|replica| format!("http://127.0.0.1:{}", replica.http))
            .collect()
    }

    /// Every replica's gRPC address, starting with `first`, and a token for them.
    pub fn options(&self, first: usize) -> Options {
        let addresses = self
            .replicas
            .iter()
            .map(|replica| format!("http://127.0.0.1:{}", replica.grpc));
        let mut options = Options::new(&addresses.collect::<Vec<_>>().join(","));
        options.servers.rotate_left(first);
        options.token_file = Some(self.sandbox.path("builder.token"));
        options
    }

    /// Must be called on a Tokio runtime.
    pub fn client(&self, first: usize) -> Client {
        Client::new(self.options(first)).unwrap()
    }

    /// On that replica's own socket.
    pub fn signerctl(&self, number: usize, arguments: &str) -> Run {
        self.sandbox.run(&format!(
            "signerctl --server unix:r{number}/signer.sock {arguments}"
        ))
    }

    fn signerd_command(&self, number: usize, arguments: &str) -> Command {
        let replica = &self.replicas[number];
        let program = replica.program;
        let line = format!("{program} --data r{number} --config r{number}.toml {arguments}");
        let mut command = self.sandbox.command(&line);
        command.envs(replica.environment.clone());
        command
    }
}
