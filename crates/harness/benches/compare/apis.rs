//! The ways in which the generator calls the daemon: bare gRPC unless one of these is named.

use hyper::{Request, header::HeaderValue};
use pith_signer_client::{Client, Options, SignRequest};
use pith_signer_core::public_key::Signature;
use pith_signer_proto::SignBatchRequest;

use crate::{
    load::{Digest, RUNTIME, Service},
    signer::Signer,
    wire::{Grpc, Http1, first_signature},
};

const BEFORE_A_SIGNATURE: &str = "\"signature_b64\":\"";
const JSON: HeaderValue = HeaderValue::from_static("application/json");
const GRPC: HeaderValue = HeaderValue::from_static("application/grpc");

/// Over HTTP/1.1, with a connection for each call in flight, as Vault is called.
pub struct Json<'a>(pub &'a Signer);

/// Through the Rust client library, which also speaks TLS.
pub struct Library<'a> {
    signer: &'a Signer,
    client: Client,
}

impl Service for Signer {
    type Caller = Grpc;

    /// Each replica has one connection.
    async fn callers(&self, count: usize) -> Vec<Grpc> {
        let mut connections = Vec::new();
        for replica in 0..self.daemons.len() {
            connections.push(Grpc::connect(self.address(replica)).await);
        }
        connections.into_iter().cycle().take(count).collect()
    }

    async fn sign(&self, grpc: &mut Grpc, digests: &[Digest], sampled: bool) -> Option<Signature> {
        let head = |uri: &'static str| {
            let head = Request::post(hyper::Uri::from_static(uri));
            let head = head.header("content-type", GRPC);
            let head = head.header("authorization", &self.authorization);
            head.body(()).unwrap()
        };
        let reply = if let [digest] = digests {
            let head = head("http://signer/pith.signer.v1.SignerService/Sign");
            grpc.send(head, SignRequest::digest(*digest)).await
        } else {
            let head = head("http://signer/pith.signer.v1.SignerService/SignBatch");
            let requests = digests.iter().copied().map(SignRequest::digest).collect();
            grpc.send(head, SignBatchRequest { requests }).await
        };
        first_signature(&reply, BEFORE_A_SIGNATURE, digests.len(), sampled)
    }

    fn verify(&self, samples: &[(Digest, Signature)]) {
        self.require_logged(samples);
    }
}

impl Service for Json<'_> {
    type Caller = Http1;

    async fn callers(&self, count: usize) -> Vec<Http1> {
        Http1::connect_many(self.0.address(0), count).await
    }

    async fn sign(&self, http: &mut Http1, digests: &[Digest], sampled: bool) -> Option<Signature> {
        let digest = pith_signer_core::digest::Digest(digests[0]);
        let body = format!("{{\"sha256\":\"{digest}\"}}");
        let head = Request::post("/v1/sign/digest")
            .header("host", self.0.address(0))
            .header("content-type", JSON)
            .header("authorization", &self.0.authorization);
        let reply = http.send(head.body(body.into()).unwrap()).await;
        first_signature(&reply, BEFORE_A_SIGNATURE, digests.len(), sampled)
    }

    fn verify(&self, samples: &[(Digest, Signature)]) {
        self.0.require_logged(samples);
    }
}

impl<'a> Library<'a> {
    /// `scheme` is `http` or `https`.
    pub fn new(signer: &'a Signer, scheme: &str) -> Self {
        let mut options = Options::new(&format!("{scheme}://{}", signer.address(0)));
        options.token_file = Some(signer.sandbox.path("bench.token"));
        options.ca_file = Some(signer.sandbox.path("ca.pem"));
        let client = RUNTIME.block_on(async { Client::new(options) }).unwrap();
        Self { signer, client }
    }
}

impl Service for Library<'_> {
    type Caller = ();

    async fn callers(&self, count: usize) -> Vec<()> {
        vec![(); count]
    }

    async fn sign(&self, (): &mut (), digests: &[Digest], sampled: bool) -> Option<Signature> {
        let first = if let [digest] = digests {
            let request = SignRequest::digest(*digest);
            self.client.sign(request).await.unwrap()
        } else {
            let requests = digests.iter().copied().map(SignRequest::digest).collect();
            let mut answers = self.client.sign_batch(requests).await.unwrap();
            assert!(answers.iter().all(Result::is_ok));
            answers.swap_remove(0).unwrap()
        };
        sampled.then(|| Signature::from_slice(&first.signature).unwrap())
    }

    fn verify(&self, samples: &[(Digest, Signature)]) {
        self.signer.require_logged(samples);
    }
}
