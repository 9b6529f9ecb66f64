//! The connection to the daemon, for commands that are not async.

use std::time::Duration;

use pith_signer_client::{Client, Error, Options, Transport};
use pith_signer_core::text::printable;
use pith_signer_proto::{
    GetStatusRequest, GetStatusResponse, admin_service_client::AdminServiceClient,
};
use pith_signer_terminal::{self as terminal, Context, Exit, Failure, Result};
use tokio::runtime::{Builder, Runtime};
use tonic::{Request, Response, Status};

use crate::cli::Connection;

/// Someone at a terminal should soon hear that the daemon is not there.
const FIRST_CONTACT: Duration = Duration::from_secs(1);

pub struct Daemon {
    /// Gives up soon.
    pub client: Client,
    /// Outlasts a restart, for bulk work that is under way.
    pub patient: Client,
    pub runtime: Runtime,
}

impl Daemon {
    pub fn connect(arguments: &Connection) -> Result<Self> {
        let mut options = Options::from_env();
        if let Some(server) = &arguments.server {
            options.servers = Options::new(server).servers;
        }
        options.token_file = arguments.token_file.clone().or(options.token_file);
        options.ca_file = arguments.ca_file.clone().or(options.ca_file);
        options.cert_file = arguments.cert_file.clone().or(options.cert_file);
        options.key_file = arguments.key_file.clone().or(options.key_file);
        options.allow_plaintext = arguments.allow_plaintext;
        if arguments.token_file.is_some()
            && options
                .servers
                .iter()
                .any(|server| server.starts_with("unix:"))
        {
            terminal::note(
                "warning: on its socket the daemon ignores the token, and the caller is `local`.",
            );
        }
        // A worker keeps the connection alive while the main thread waits on a pipe or a person.
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .or_exit(Exit::Refused, "cannot start threads")?;
        let patient = runtime
            .block_on(async { Client::new(options) })
            .map_err(failure)?;
        Ok(Self {
            client: patient.retrying_for(FIRST_CONTACT),
            patient,
            runtime,
        })
    }

    pub fn wait<T>(&self, call: impl Future<Output = Result<T, Error>>) -> Result<T> {
        self.runtime.block_on(call).map_err(failure)
    }

    pub fn admin<Q: Clone, R>(
        &self,
        message: Q,
        send: impl AsyncFn(AdminServiceClient<Transport>, Request<Q>) -> Result<Response<R>, Status>,
    ) -> Result<R> {
        self.wait(self.client.call(message, |channel, request| {
            send(AdminServiceClient::new(Transport(channel)), request)
        }))
    }

    pub fn status(&self) -> Result<GetStatusResponse> {
        self.admin(GetStatusRequest {}, async |mut admin, request| {
            admin.get_status(request).await
        })
    }

    pub fn key_document(&self) -> Result<String> {
        self.wait(self.client.key_document())
    }
}

pub fn failure(error: Error) -> Failure {
    let message = printable(&error.to_string());
    match error {
        Error::Refused(refusal) if refusal.reason.is_empty() => Exit::Unreachable.because(
            format_args!("the server does not answer as signerd does ({message}); check --server"),
        ),
        Error::Refused(refusal) if refusal.reason == "UNAUTHENTICATED" => Exit::Refused.because(
            format_args!("{message} [UNAUTHENTICATED]; see --token-file and --cert-file"),
        ),
        Error::Refused(refusal) => {
            Exit::Refused.because(format_args!("{message} [{}]", printable(&refusal.reason)))
        }
        Error::Unreachable {
            has_advice: true, ..
        } => Exit::Unreachable.because(message),
        Error::Unreachable { server, .. } => {
            let what = if server.starts_with("unix:") {
                "--server or SIGNER_SERVER names the socket in its data folder"
            } else {
                "--server is its gRPC port, and its scheme and the TLS options match the daemon's"
            };
            Exit::Unreachable.because(format_args!(
                "{message}; check that signerd is running, and that {what}"
            ))
        }
        _ => Exit::Usage.because(message),
    }
}
