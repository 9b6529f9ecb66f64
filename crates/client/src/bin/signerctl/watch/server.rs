//! The watcher's listeners. Each connection serves one request, within a time limit.

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use pith_signer_terminal::{Context, Exit, Result};
use tokio::{
    net::TcpListener,
    runtime::{Builder, Runtime},
    sync::Semaphore,
    time::{sleep, timeout},
};

const MAX_CONNECTIONS: usize = 256;
const CONNECTION_LIFETIME: Duration = Duration::from_secs(15);
/// After a failure to accept, such as for lack of file descriptors.
const PAUSE: Duration = Duration::from_millis(100);

pub struct Servers(Runtime);

impl Servers {
    pub fn new() -> Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build();
        runtime
            .map(Self)
            .or_exit(Exit::Refused, "cannot start threads")
    }

    /// Returns the address that it has bound. `option` is the one that named it.
    pub fn serve(&self, address: SocketAddr, option: &str, routes: Router) -> Result<SocketAddr> {
        let bound = self.0.block_on(async {
            let listener = TcpListener::bind(address).await?;
            Ok::<_, io::Error>((listener.local_addr()?, listener))
        });
        let (address, listener) = bound.map_err(|cause| {
            Exit::Refused.because(format_args!(
                "cannot listen on {address}: {cause}; stop what is using it, or change {option}"
            ))
        })?;
        self.0.spawn(accept(listener, routes));
        Ok(address)
    }
}

async fn accept(listener: TcpListener, routes: Router) {
    let seats = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(seat) = seats.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            sleep(PAUSE).await;
            continue;
        };
        let service = TowerToHyperService::new(routes.clone());
        let connection = http1::Builder::new()
            .keep_alive(false)
            .max_buf_size(64 << 10)
            .serve_connection(TokioIo::new(stream), service);
        tokio::spawn(async move {
            // A client's failure is its own affair.
            let _ = timeout(CONNECTION_LIFETIME, connection).await;
            drop(seat);
        });
    }
}
