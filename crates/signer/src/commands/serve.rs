//! `signerd serve`: starts the authority and its listeners, reloads on SIGHUP, and drains on SIGTERM.

use std::{
    fs,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use pith_signer_core::key_entry::Publication;
use pith_signer_files as files;
use pith_signer_terminal::{Context, Exit, Result, fail};
use sd_notify::NotifyState;
use tokio::{
    net::{TcpListener, UnixListener},
    runtime::{Builder, Runtime},
    signal::unix::{SignalKind, signal},
    sync::watch,
};

use super::init::has_throwaway_key;
use crate::{
    authority::{Authority, Setup, clock::SystemClock, rollover::Policy},
    cli::Serve,
    grpc::{self, Callers},
    http,
    installation::{Installation, Lock},
    listener,
    metrics::Metrics,
    settings::{LogFormat, Settings},
};

const DEFAULT_HTTP: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 8470);
const DEFAULT_NOTES: &str = "This Ed25519 key signs the 32 raw bytes of SHA-256 digests of canonical JSON. \
                             Earlier and later keys are in the key document's `keys`, and follow from its `history`.";

pub fn run(installation: &Installation, arguments: &Serve) -> Result<()> {
    // Before the lock, which would make the folder.
    installation.location()?.open()?;
    serve(installation, installation.lock()?, arguments, false, |_| {})
}

/// `ready` is given the public site's URL once every listener is up.
pub fn serve(
    installation: &Installation,
    _lock: Lock,
    arguments: &Serve,
    trial: bool,
    ready: impl FnOnce(&str),
) -> Result<()> {
    let settings = &installation.settings;
    start_logging(settings.log_format);
    let metrics = Arc::new(Metrics::new());
    let callers = Arc::new(Callers::new(settings, metrics.clone())?);
    let (signing, public) = (signing_runtime()?, public_runtime()?);
    let http_address = arguments
        .http
        .or(settings.http.as_ref().map(|http| http.listen))
        .unwrap_or(DEFAULT_HTTP);
    let (http_listener, http_address) = bind(&public, http_address, "--http")?;
    let grpc_listener = settings
        .grpc
        .as_ref()
        .map(|grpc| bind(&signing, grpc.listen, "grpc.listen"))
        .transpose()?;
    let monitor_listener = settings
        .metrics
        .as_ref()
        .map(|metrics| bind(&signing, metrics.listen, "metrics.listen"))
        .transpose()?;
    let authority = start_authority(installation, arguments, trial.then_some(http_address))?;

    let socket = installation.socket();
    let outcome = signing.block_on(async {
        let listen = |kind| signal(kind).or_exit(Exit::Refused, "cannot handle signals");
        let (mut terminate, mut interrupt, mut hangup) = (
            listen(SignalKind::terminate())?,
            listen(SignalKind::interrupt())?,
            listen(SignalKind::hangup())?,
        );
        // We hold the lock, so a socket that is there is a dead daemon's.
        let _ = fs::remove_file(&socket);
        let local = UnixListener::bind(&socket).or_exit(
            Exit::Refused,
            format_args!(
                "cannot listen on {} (try a shorter --data)",
                files::name(&socket)
            ),
        )?;

        let ((stop, stopping), limit) = (watch::channel(false), settings.limits.connections);
        let server = grpc::Server::new(
            authority.clone(),
            callers.clone(),
            metrics.clone(),
            stopping.clone(),
        );
        let (grpc_address, monitor_address) = (
            grpc_listener.as_ref().map(|bound| bound.1),
            monitor_listener.as_ref().map(|bound| bound.1),
        );
        let mut tasks = vec![public.spawn(http::serve(
            http_listener,
            http::public_routes(authority.clone()),
            limit,
            stopping.clone(),
        ))];
        if let Some((listener, _)) = monitor_listener {
            let routes = http::monitor_routes(authority.clone(), metrics.clone());
            tasks.push(tokio::spawn(http::serve(
                listener,
                routes,
                limit,
                stopping.clone(),
            )));
        }
        if let Some((listener, _)) = grpc_listener {
            let server = server.clone();
            tasks.push(tokio::spawn(listener::run(
                listener,
                limit,
                stopping.clone(),
                move |stream, seat| server.clone().remote(stream, seat),
            )));
        }
        tasks.push(tokio::spawn(listener::run(
            local,
            limit,
            stopping,
            move |stream, seat| server.clone().local(stream, seat),
        )));

        let snapshot = authority.board.snapshot();
        tracing::info!(
            key = %snapshot.epoch.history.active().id,
            entries = snapshot.head.size,
            socket = %files::name(&socket),
            http = %http_address,
            grpc = grpc_address.map(tracing::field::display),
            metrics = monitor_address.map(tracing::field::display),
            "serving"
        );
        let _ = sd_notify::notify(&[NotifyState::Ready]);
        ready(&authority.publication.site);
        loop {
            tokio::select! {
                _ = hangup.recv() => {
                    let failure = reload(installation, &callers, &metrics);
                    authority.board.health.lock().failed_reload = failure;
                }
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
            }
        }
        tracing::info!("draining");
        let _ = sd_notify::notify(&[NotifyState::Stopping]);
        stop.send_replace(true);
        let _ = fs::remove_file(&socket);
        futures_util::future::join_all(tasks).await;
        Ok(())
    });
    [signing, public]
        .into_iter()
        .for_each(|runtime| runtime.shutdown_timeout(Duration::from_secs(2)));
    outcome
}

/// `trial_at` is the address of a trial registry's site.
fn start_authority(
    installation: &Installation,
    arguments: &Serve,
    trial_at: Option<SocketAddr>,
) -> Result<Arc<Authority>> {
    let (settings, location) = (&installation.settings, installation.location()?);
    let mut store = location.open()?;
    let history = store.read(|store, row| store.history(None, row.statements))?;
    match (store.is_trial()?, trial_at) {
        (true, None) => fail!(
            Refused,
            "{location} is a trial store; run `signerd dev`, or make a real one with `signerd init` and another --data"
        ),
        (false, Some(_)) => fail!(
            Refused,
            "{location} is a real store; run `signerd serve`, or give `signerd dev` another --data"
        ),
        (false, None) if has_throwaway_key(&history) => {
            fail!(
                Refused,
                "this store has the throwaway key from keys.example/, which everyone has; make a new store with your own key"
            )
        }
        _ => drop(store),
    }
    let site = match (&settings.url, trial_at) {
        (Some(url), _) => url.trim_end_matches('/').into(),
        (None, Some(address)) => format!("http://{address}"),
        (None, None) => format!(
            "https://{}",
            history.origin().as_str().trim_end_matches("/log")
        ),
    };
    let setup = Setup {
        policy: Policy::new(settings, trial_at.is_some()).or_exit(Exit::Usage, "settings")?,
        custody: installation.custody()?.into(),
        clock: Arc::new(SystemClock),
        publication: Publication {
            site,
            notes: settings.notes.clone().unwrap_or(DEFAULT_NOTES.into()),
        },
        witness: installation.witness(),
        accept_clock: arguments.accept_clock,
    };
    Ok(Authority::start(location, setup)?)
}

/// Returns a warning if the reload failed.
fn reload(installation: &Installation, callers: &Callers, metrics: &Metrics) -> Option<String> {
    let running = &installation.settings;
    let reloaded = installation.read_settings().and_then(|settings| {
        let has_tls = |settings: &Settings| {
            settings
                .grpc
                .as_ref()
                .is_some_and(|grpc| grpc.cert_file.is_some())
        };
        if running.grpc.is_some() && has_tls(&settings) != has_tls(running) {
            fail!(Usage, "turning TLS on or off needs a restart");
        }
        callers.reload(&settings).map(|()| settings)
    });
    match reloaded {
        Ok(settings) => {
            tracing::info!(
                callers = settings.callers.len(),
                "reloaded callers and certificates"
            );
            let fixed = |settings: &Settings| {
                (
                    settings.grpc.as_ref().map(|grpc| grpc.listen),
                    Settings {
                        callers: Vec::new(),
                        grpc: None,
                        ..settings.clone()
                    },
                )
            };
            if fixed(&settings) != fixed(running) {
                tracing::warn!("other settings have changed too, and need a restart");
            }
            None
        }
        Err(failure) => {
            metrics.failed_reloads.inc();
            tracing::error!("the earlier settings stay in force: {failure}");
            Some(format!(
                "the last reload failed, so the earlier callers are still in force: {failure}"
            ))
        }
    }
}

fn start_logging(format: LogFormat) {
    let logs = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    match format {
        LogFormat::Text => logs.init(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).init(),
    }
}

fn signing_runtime() -> Result<Runtime> {
    Builder::new_multi_thread()
        .enable_all()
        .build()
        .or_exit(Exit::Refused, "cannot start threads")
}

/// Public reads have a few threads of their own at a low priority, so a flood cannot starve signing.
fn public_runtime() -> Result<Runtime> {
    let yield_to_signing = || {
        // Without it the threads are still few.
        let _ = rustix::process::nice(10);
    };
    let runtime = Builder::new_multi_thread()
        .worker_threads(1)
        .max_blocking_threads(2)
        .on_thread_start(yield_to_signing)
        .enable_all()
        .build();
    runtime.or_exit(Exit::Refused, "cannot start threads")
}

fn bind(
    runtime: &Runtime,
    address: SocketAddr,
    setting: &str,
) -> Result<(TcpListener, SocketAddr)> {
    let bound = runtime
        .block_on(TcpListener::bind(address))
        .and_then(|listener| Ok((listener.local_addr()?, listener)));
    bound
        .map(|(address, listener)| (listener, address))
        .map_err(|error| {
            Exit::Refused.because(format_args!(
                "cannot listen on {address}: {error}; stop what is using it, or change {setting}"
            ))
        })
}
