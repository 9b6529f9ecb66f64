//! gRPC calls that are tried once, from tests that are not async.

use std::{sync::LazyLock, time::Duration};

use pith_signer_client::{Client, Error, Options, Purpose, SignRequest, SignResponse};
use tokio::{
    runtime::{Builder, Runtime},
    sync::mpsc,
    task::JoinHandle,
};
use tonic::{client::Grpc, codegen::tokio_stream::wrappers::ReceiverStream};
use tonic_prost::ProstCodec;

pub const OK: &str = "OK";
pub const UNREACHABLE: &str = "UNREACHABLE";

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(2)
        .enable_all()
        .build()
        .unwrap()
});

pub fn connect(options: Options) -> Client {
    let _entered = RUNTIME.enter();
    Client::new(options).unwrap().retrying_for(Duration::ZERO)
}

/// [`OK`], [`UNREACHABLE`], or the reason of the refusal.
pub fn outcome<T>(result: Result<T, Error>) -> String {
    match result {
        Ok(_) => OK.into(),
        Err(Error::Refused(refusal)) => refusal.reason,
        Err(error) => {
            println!("{error}");
            UNREACHABLE.into()
        }
    }
}

pub fn small_record() -> SignRequest {
    SignRequest::document(Purpose::Receipt, r#"{"title": "Hello"}"#)
}

pub fn sign(client: &Client, request: SignRequest) -> Result<SignResponse, Error> {
    RUNTIME.block_on(client.sign(request))
}

/// The [`outcome`] of signing a small record.
pub fn try_signing(client: &Client) -> String {
    outcome(sign(client, small_record()))
}

/// A `Sign` call whose message is sent, but whose stream is not ended.
pub struct Unfinished {
    open: mpsc::Sender<SignRequest>,
    answer: JoinHandle<Result<SignResponse, Error>>,
}

impl Unfinished {
    pub fn begin(client: &Client, request: SignRequest) -> Self {
        let client = client.clone();
        let (open, receiver) = mpsc::channel(1);
        let receiver = std::sync::Mutex::new(Some(receiver));
        let answer = RUNTIME.spawn(async move {
            let send = |channel, request: tonic::Request<()>| {
                let request =
                    request.map(|()| ReceiverStream::new(receiver.lock().unwrap().take().unwrap()));
                async move {
                    let mut grpc = Grpc::new(channel).max_decoding_message_size(usize::MAX);
                    grpc.ready()
                        .await
                        .map_err(|error| tonic::Status::from_error(Box::new(error)))?;
                    let path = "/pith.signer.v1.SignerService/Sign".parse().unwrap();
                    grpc.client_streaming(request, path, ProstCodec::default())
                        .await
                }
            };
            client.call((), send).await
        });
        RUNTIME.block_on(async {
            open.send(request).await.unwrap();
            // There is room again once the message has been taken.
            drop(open.reserve().await);
        });
        Self { open, answer }
    }

    pub fn finish(self) -> String {
        drop(self.open);
        outcome(RUNTIME.block_on(self.answer).unwrap())
    }
}
