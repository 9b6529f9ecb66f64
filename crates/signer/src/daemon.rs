//! A serving daemon: binds its listeners, starts the service behind them, reloads on SIGHUP, and drains
//! on SIGTERM.

use std::{fs, io, net::SocketAddr, path::PathBuf, sync::Arc, time::Duration};

use futures_util::future::join_all;
use pith_signer_files as files;
use sd_notify::NotifyState;
use tokio::{
    net::{TcpListener, UnixListener},
    runtime::{Builder, Runtime},
    signal::unix::{SignalKind, signal},
    sync::watch,
    task::{JoinHandle, block_in_place},
    time::{MissedTickBehavior, interval},
};

use crate::{
    access::Callers,
    api::{
        self, connection,
        listener::{self, Stopping},
    },
    installation::{Installation, Lock},
    ledger::{LedgerError, Setup},
    metrics::Metrics,
    precautions::Intent,
    publish::{Contacts, ContactsError, Outsiders},
    reload::{RENEW_EVERY, Reloader, Warnings},
    renewal::Renewal,
    service::Service,
    store::Location,
    tls::TlsError,
};

/// How long work that blocks may take to end, once every connection has.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

/// It has its ports, and does not answer on them yet.
pub struct Daemon<'a> {
    installation: &'a Installation,
    metrics: Arc<Metrics>,
    callers: Arc<Callers>,
    outsiders: Arc<Outsiders>,
    renewal: Renewal,
    ports: Ports,
    signing_runtime: Runtime,
    public_runtime: Runtime,
}

struct Ports {
    http: Port,
    grpc: Option<Port>,
    metrics: Option<Port>,
}

struct Port {
    listener: TcpListener,
    address: SocketAddr,
}

#[derive(Clone, Copy, Debug)]
pub enum Listener {
    Http,
    Grpc,
    Metrics,
}

#[derive(Debug, thiserror::Error)]
pub enum DaemonError {
    #[error(transparent)]
    Tls(#[from] TlsError),
    #[error(transparent)]
    Contacts(#[from] ContactsError),
    #[error(transparent)]
    Ledger(#[from] LedgerError),
    #[error("cannot listen on {address}: {cause}")]
    Port {
        listener: Listener,
        address: SocketAddr,
        cause: io::Error,
    },
    #[error("cannot listen on {}: {cause}", files::name(path))]
    Socket { path: PathBuf, cause: io::Error },
    #[error("cannot start threads: {0}")]
    Threads(io::Error),
    #[error("cannot handle signals: {0}")]
    Signals(io::Error),
}

impl<'a> Daemon<'a> {
    pub fn bind(
        installation: &'a Installation,
        _: &'a Lock,
        http_address: SocketAddr,
    ) -> Result<Self, DaemonError> {
        let settings = &installation.settings;
        let metrics = Arc::new(Metrics::new());
        let renewal = Renewal::new(settings);
        let callers = Arc::new(Callers::new(settings, metrics.clone())?);
        let outsiders = Outsiders::start(Contacts::load(settings)?);
        let outsiders = outsiders.map_err(DaemonError::Threads)?;
        let signing_runtime = Builder::new_multi_thread().enable_all().build();
        let signing_runtime = signing_runtime.map_err(DaemonError::Threads)?;
        let public_runtime = public_runtime().map_err(DaemonError::Threads)?;
        let mut ports = Ports {
            http: Port::bind(&public_runtime, Listener::Http, http_address)?,
            grpc: None,
            metrics: None,
        };
        if let Some(grpc) = &settings.grpc {
            ports.grpc = Some(Port::bind(&signing_runtime, Listener::Grpc, grpc.listen)?);
        }
        if let Some(metrics) = &settings.metrics {
            let port = Port::bind(&signing_runtime, Listener::Metrics, metrics.listen)?;
            ports.metrics = Some(port);
        }
        Ok(Self {
            installation,
            metrics,
            callers,
            outsiders,
            renewal,
            ports,
            signing_runtime,
            public_runtime,
        })
    }

    pub fn http_address(&self) -> SocketAddr {
        self.ports.http.address
    }

    /// Calls `ready` once every listener is up, and returns once the daemon has drained.
    pub fn run(
        mut self,
        location: Location,
        setup: Setup,
        ready: impl FnOnce(),
    ) -> Result<(), DaemonError> {
        let service = Service::start(
            location.clone(),
            setup,
            self.metrics.clone(),
            self.outsiders.clone(),
            self.callers.clone(),
            Intent::of(&self.installation.settings),
        )?;
        self.renewal.watch_database(&location);
        let reloader = Reloader {
            installation: self.installation,
            location,
            callers: self.callers.clone(),
            outsiders: self.outsiders,
            status: service.status.clone(),
            metrics: self.metrics.clone(),
            renewal: self.renewal,
            warnings: Warnings::default(),
        };
        let running = Running {
            service: service.into(),
            installation: self.installation,
            metrics: self.metrics,
            callers: self.callers,
        };
        let serving = running.serve(self.ports, reloader, &self.public_runtime, ready);
        let outcome = self.signing_runtime.block_on(serving);
        self.signing_runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
        self.public_runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
        outcome
    }
}

struct Running<'a> {
    installation: &'a Installation,
    service: Arc<Service>,
    metrics: Arc<Metrics>,
    callers: Arc<Callers>,
}

impl Running<'_> {
    async fn serve(
        &self,
        ports: Ports,
        mut reloader: Reloader<'_>,
        public_runtime: &Runtime,
        ready: impl FnOnce(),
    ) -> Result<(), DaemonError> {
        let listen_for = |kind| signal(kind).map_err(DaemonError::Signals);
        let mut terminate = listen_for(SignalKind::terminate())?;
        let mut interrupt = listen_for(SignalKind::interrupt())?;
        let mut hangup = listen_for(SignalKind::hangup())?;
        let socket = self.bind_socket()?;

        self.log_serving(&ports);
        let (stop, stopping) = watch::channel(false);
        let listeners = self.spawn_listeners(ports, socket, public_runtime, stopping);
        let _ = sd_notify::notify(&[NotifyState::Ready]);
        ready();
        let mut renewals = interval(RENEW_EVERY);
        renewals.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                _ = hangup.recv() => block_in_place(|| reloader.reload()),
                _ = renewals.tick() => block_in_place(|| reloader.renew()),
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
            }
        }
        tracing::info!("draining");
        let _ = sd_notify::notify(&[NotifyState::Stopping]);
        stop.send_replace(true);
        let _ = fs::remove_file(self.installation.socket());
        join_all(listeners).await;
        Ok(())
    }

    fn bind_socket(&self) -> Result<UnixListener, DaemonError> {
        let path = self.installation.socket();
        // We hold the lock, so a socket that is there is a dead daemon's.
        let _ = fs::remove_file(&path);
        UnixListener::bind(&path).map_err(|cause| DaemonError::Socket { path, cause })
    }

    fn log_serving(&self, ports: &Ports) {
        let address = |port: &Port| tracing::field::display(port.address);
        let snapshot = self.service.status.report().snapshot;
        tracing::info!(
            key = %snapshot.history().active().id,
            entries = snapshot.head.size,
            socket = %files::name(&self.installation.socket()),
            http = address(&ports.http),
            grpc = ports.grpc.as_ref().map(address),
            metrics = ports.metrics.as_ref().map(address),
            "serving"
        );
        if let Some(cause) = self.callers.unfit_certificate() {
            tracing::warn!("signerctl and the Rust client will not connect over TLS: {cause}");
        }
    }

    fn spawn_listeners(
        &self,
        ports: Ports,
        socket: UnixListener,
        public_runtime: &Runtime,
        stopping: Stopping,
    ) -> Vec<JoinHandle<()>> {
        let limit = self.installation.settings.limits.connections;
        let routes = api::site::routes(self.service.clone());
        let site = api::http::serve(ports.http.listener, routes, limit, stopping.clone());
        let mut tasks = vec![public_runtime.spawn(site)];
        if let Some(port) = ports.metrics {
            let routes = api::metrics::routes(self.service.status.clone(), self.metrics.clone());
            let metrics = api::http::serve(port.listener, routes, limit, stopping.clone());
            tasks.push(tokio::spawn(metrics));
        }
        let server =
            connection::Server::new(self.service.clone(), self.callers.clone(), stopping.clone());
        if let Some(port) = ports.grpc {
            let server = server.clone();
            let handle = move |stream, seat| server.clone().remote(stream, seat);
            let remote = listener::run(port.listener, limit, stopping.clone(), handle);
            tasks.push(tokio::spawn(remote));
        }
        let handle = move |stream, seat| server.clone().local(stream, seat);
        tasks.push(tokio::spawn(listener::run(socket, limit, stopping, handle)));
        tasks
    }
}

impl Port {
    fn bind(runtime: &Runtime, which: Listener, address: SocketAddr) -> Result<Self, DaemonError> {
        let bound = runtime.block_on(async {
            let listener = TcpListener::bind(address).await?;
            let address = listener.local_addr()?;
            Ok(Self { listener, address })
        });
        bound.map_err(|cause| DaemonError::Port {
            listener: which,
            address,
            cause,
        })
    }
}

/// Public reads have a few threads of their own at a low priority, so a flood cannot starve signing.
fn public_runtime() -> io::Result<Runtime> {
    let yield_to_signing = || {
        // Without it the threads are still few.
        let _ = rustix::process::nice(10);
    };
    Builder::new_multi_thread()
        .worker_threads(1)
        .max_blocking_threads(2)
        .on_thread_start(yield_to_signing)
        .enable_all()
        .build()
}
