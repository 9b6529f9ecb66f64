//! A running `signerd`. It is killed when it is dropped.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::{Child, Command},
    sync::Arc,
    time::Duration,
};

use pith_signer_client::{Client, Options};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use ureq::{
    Agent, AsSendBody,
    http::{HeaderMap, Request},
    tls::TlsConfig,
};

use crate::{Sandbox, eventually};

pub struct Daemon {
    child: Child,
    log: PathBuf,
    /// Such as `unix:/…/signer.sock`.
    pub socket: String,
    /// Such as `http://127.0.0.1:40001`.
    pub url: String,
    /// Host and port, if the settings have `[grpc]`.
    pub grpc: Option<String>,
    /// Host and port, if the settings have `[metrics]`.
    pub metrics: Option<String>,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Sandbox {
    /// Starts a line such as `signerd dev`, and waits until it serves. Unless the line has `--http`,
    /// any free port is taken.
    pub fn start(&self, line: &str) -> Daemon {
        let mut command = self.command(line);
        if !line.contains("--http") {
            command.args(["--http", "127.0.0.1:0"]);
        }
        self.start_command(command)
            .unwrap_or_else(|log| panic!("`{line}` did not start:\n{log}"))
    }

    /// The error is what the daemon printed before it ended.
    pub fn start_command(&self, mut command: Command) -> Result<Daemon, String> {
        let log = self.path(format!("signerd-{:08x}.log", rand::random::<u32>()));
        let child = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
        let mut daemon = Daemon {
            child,
            log,
            socket: String::new(),
            url: String::new(),
            grpc: None,
            metrics: None,
        };
        let mut announcement = None;
        eventually("the daemon serves or ends", || {
            let is_announcement = |line: &&str| {
                line.ends_with('\n') && line.contains("serving") && line.contains("socket")
            };
            announcement = daemon
                .log()
                .split_inclusive('\n')
                .find(is_announcement)
                .map(str::to_owned);
            announcement.is_some() || daemon.child.try_wait().unwrap().is_some()
        });
        let line = announcement.ok_or_else(|| daemon.log())?;
        let field = |name: &str| match serde_json::from_str::<Value>(&line) {
            Ok(json) => json[name].as_str().map(str::to_owned),
            Err(_) => line
                .split_whitespace()
                .find_map(|word| word.strip_prefix(&format!("{name}=")))
                .map(str::to_owned),
        };
        daemon.socket = format!("unix:{}", self.path(field("socket").unwrap()).display());
        daemon.url = format!("http://{}", field("http").unwrap());
        daemon.grpc = field("grpc");
        daemon.metrics = field("metrics");
        Ok(daemon)
    }
}

impl Daemon {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// All that it has written to stderr.
    pub fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    /// On its own socket. Must be called on a Tokio runtime.
    pub fn client(&self) -> Client {
        Client::new(Options::new(&self.socket)).unwrap()
    }

    /// A public path, such as `/log/checkpoint`.
    pub fn get(&self, path: &str) -> Reply {
        Reply::fetch(&format!("{}{path}", self.url), &[]).unwrap()
    }

    /// The value of a series, such as `signerd_ready`.
    pub fn metric(&self, series: &str) -> Option<f64> {
        let value = |line: &str| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok();
        self.probe("/metrics").text().lines().find_map(value)
    }

    /// A path on the metrics listener, such as `/readyz`.
    pub fn probe(&self, path: &str) -> Reply {
        Reply::fetch(
            &format!(
                "http://{}{path}",
                self.metrics.as_ref().expect("the settings have [metrics]")
            ),
            &[],
        )
        .unwrap()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// SIGTERM, which must end it cleanly. Returns its log.
    pub fn stop(mut self) -> String {
        self.signal(Signal::TERM);
        assert!(self.child.wait().unwrap().success(), "{}", self.log());
        self.log()
    }

    /// The most memory that it has held, in bytes.
    pub fn peak_memory(&self) -> u64 {
        crate::sandbox::peak_memory(self.id()).unwrap()
    }
}

impl Drop for Daemon {
    /// As `kill -9`.
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Reply {
    pub fn agent() -> Agent {
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(Arc::new(
            rustls::crypto::aws_lc_rs::default_provider(),
        ));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(None)
            .http_status_as_error(false);
        config
            .timeout_global(Some(Duration::from_secs(30)))
            .build()
            .into()
    }

    pub fn fetch(url: &str, headers: &[(&str, &str)]) -> Result<Self, ureq::Error> {
        let mut request = Request::get(url);
        for (name, value) in headers {
            request = request.header(*name, *value);
        }
        Self::send(request.body(())?)
    }

    pub fn send(request: Request<impl AsSendBody>) -> Result<Self, ureq::Error> {
        let (parts, mut body) = Self::agent().run(request)?.into_parts();
        Ok(Self {
            status: parts.status.as_u16(),
            headers: parts.headers,
            body: body.read_to_vec()?,
        })
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    /// Empty if there is none.
    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }
}
