//! Calls, with retries and failover.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use pith_signer_proto::{
    GetKeyDocumentRequest, SignBatchRequest, SignRequest, SignResponse, sign_result::Outcome,
    signer_service_client::SignerServiceClient,
};
use tokio::time::{Instant, sleep, timeout};
use tonic::{Request, Response, Status, metadata::AsciiMetadataValue, transport::Channel};

use crate::{
    error::Error,
    options::{Options, OptionsError},
    transport::Transport,
};

/// A reply holds each document with its receipt, so it can be several times the request.
const MAX_REPLY_BYTES: usize = 128 << 20;
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(60);
const RETRY_FOR: Duration = Duration::from_secs(30);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);

/// A handle on one daemon or its replicas. Clones share their connections.
#[derive(Clone)]
pub struct Client {
    shared: Arc<Shared>,
    retry_for: Duration,
}

struct Shared {
    servers: Vec<(String, Channel)>,
    /// The server that answered last.
    current: AtomicUsize,
    authorization: Option<AsciiMetadataValue>,
    unfit_certificate: Option<String>,
}

impl Shared {
    fn new(options: &Options) -> Result<Self, OptionsError> {
        if options.servers.is_empty() {
            return Err(OptionsError::NoServer);
        }
        let mut servers = Vec::new();
        for server in &options.servers {
            let channel = options.endpoint(server)?.connect_lazy();
            servers.push((server.clone(), channel));
        }
        Ok(Self {
            servers,
            current: AtomicUsize::new(0),
            authorization: options.authorization()?,
            unfit_certificate: options.unfit_certificate(),
        })
    }
}

impl Client {
    /// Reads the files that the options name. It connects when it is first used.
    ///
    /// # Panics
    /// Outside a Tokio runtime.
    pub fn new(options: Options) -> Result<Self, Error> {
        let shared = Shared::new(&options).map_err(|error| Error::Options(error.to_string()))?;
        Ok(Self {
            shared: shared.into(),
            retry_for: RETRY_FOR,
        })
    }

    /// A handle on the same connections, whose calls are retried for this long. The default is 30 seconds.
    #[must_use]
    pub fn retrying_for(&self, retry_for: Duration) -> Self {
        Self {
            shared: self.shared.clone(),
            retry_for,
        }
    }

    /// Signs one digest or document. The signature is in the log when this returns.
    pub async fn sign(&self, request: SignRequest) -> Result<SignResponse, Error> {
        self.call(request, |channel, request| async {
            signer(channel).sign(request).await
        })
        .await
    }

    /// Signs up to 10,000 items, 16 MiB in all, and answers each in order. A bad item fails alone.
    pub async fn sign_batch(
        &self,
        requests: Vec<SignRequest>,
    ) -> Result<Vec<Result<SignResponse, Error>>, Error> {
        let count = requests.len();
        let request = SignBatchRequest { requests };
        let attempt = async |server: usize| {
            let send = |channel, request| async { signer(channel).sign_batch(request).await };
            let results = self.attempt(server, request.clone(), &send).await?.results;
            let outcomes: Vec<_> = results
                .into_iter()
                .filter_map(|result| result.outcome)
                .collect();
            match outcomes
                .iter()
                .find(|outcome| matches!(outcome, Outcome::Refusal(refusal) if refusal.retryable))
            {
                Some(Outcome::Refusal(refusal)) => Err(Error::Refused(refusal.clone())),
                _ if outcomes.len() == count => Ok(outcomes),
                _ => Err(Error::from_status(
                    &self.shared.servers[server].0,
                    &Status::internal("it did not answer every item"),
                )),
            }
        };
        let answer = |outcome| match outcome {
            Outcome::Response(response) => Ok(response),
            Outcome::Refusal(refusal) => Err(Error::Refused(refusal)),
        };
        Ok(self.retry(attempt).await?.into_iter().map(answer).collect())
    }

    /// The key document, as JSON text.
    pub async fn key_document(&self) -> Result<String, Error> {
        // It grows with every rollover, for as long as the registry lives.
        let send = |channel, request| async {
            let mut signer = signer(channel).max_decoding_message_size(usize::MAX);
            signer.get_key_document(request).await
        };
        Ok(self
            .call(GetKeyDocumentRequest {}, send)
            .await?
            .document_json)
    }

    /// Any call that is safe to repeat. For `signerctl`; not part of the supported API.
    #[doc(hidden)]
    pub async fn call<Q: Clone, R, F>(
        &self,
        message: Q,
        send: impl Fn(Channel, Request<Q>) -> F,
    ) -> Result<R, Error>
    where
        F: Future<Output = Result<Response<R>, Status>>,
    {
        self.retry(|server| self.attempt(server, message.clone(), &send))
            .await
    }

    async fn attempt<Q, R, F>(
        &self,
        server: usize,
        message: Q,
        send: &impl Fn(Channel, Request<Q>) -> F,
    ) -> Result<R, Error>
    where
        F: Future<Output = Result<Response<R>, Status>>,
    {
        let (name, channel) = &self.shared.servers[server];
        let mut request = Request::new(message);
        if let Some(value) = &self.shared.authorization {
            request
                .metadata_mut()
                .insert("authorization", value.clone());
        }
        let answer = timeout(ATTEMPT_TIMEOUT, send(channel.clone(), request)).await;
        let answer = answer.unwrap_or_else(|_| Err(Status::deadline_exceeded("it did not answer")));
        let unfit = self.shared.unfit_certificate.as_deref();
        answer
            .map(Response::into_inner)
            .map_err(|status| Error::from_status(name, &status).with_advice(unfit))
    }

    /// Goes round the servers, with a growing pause after each round. Each is tried at least once.
    async fn retry<T, F: Future<Output = Result<T, Error>>>(
        &self,
        attempt: impl Fn(usize) -> F,
    ) -> Result<T, Error> {
        let started = Instant::now();
        let mut pause = Duration::from_millis(10);
        let Shared {
            servers, current, ..
        } = &*self.shared;
        loop {
            let first = current.load(Relaxed);
            let mut errors = Vec::new();
            for server in (first..servers.len()).chain(0..first) {
                match attempt(server).await {
                    Err(error) if error.is_retryable() => errors.push(error),
                    answer => {
                        current.store(server, Relaxed);
                        return answer;
                    }
                }
            }
            if errors.iter().all(Error::is_lasting) || started.elapsed() + pause > self.retry_for {
                // A daemon's own words say more than a replica's silence.
                let spoken = errors
                    .iter()
                    .position(|error| matches!(error, Error::Refused(_)));
                return Err(errors.swap_remove(spoken.unwrap_or(errors.len() - 1)));
            }
            sleep(pause).await;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}

fn signer(channel: Channel) -> SignerServiceClient<Transport> {
    SignerServiceClient::new(Transport(channel)).max_decoding_message_size(MAX_REPLY_BYTES)
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Client")
            .field(
                &self
                    .shared
                    .servers
                    .iter()
                    .map(|server| &server.0)
                    .collect::<Vec<_>>(),
            )
            .finish()
    }
}
