//! Vault Transit under test: raft storage, an Ed25519 key, and a token with a policy for that key.

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{
    Request,
    client::conn::http1::{SendRequest, handshake},
};
use hyper_util::rt::TokioIo;
use pith_signer_core::public_key::{PublicKey, Signature};
use pith_signer_harness::{self as harness, peak_memory};
use serde_json::json;
use tokio::net::TcpStream;

use crate::load::{Digest, Service};

type Connection = SendRequest<Full<Bytes>>;

pub struct Vault {
    pub server: harness::Vault,
    address: String,
    token: String,
    key: PublicKey,
}

impl Vault {
    pub fn start(audit: bool) -> Self {
        let server = harness::Vault::on_raft();
        server.ask("POST", "transit/keys/bench", json!({ "type": "ed25519" }));
        let key = server.ask("GET", "transit/keys/bench", json!({}));
        let key = key["data"]["keys"]["1"]["public_key"].as_str().unwrap();
        if audit {
            let options = json!({ "file_path": server.sandbox.path("audit.log") });
            server.ask(
                "PUT",
                "sys/audit/file",
                json!({ "type": "file", "options": options }),
            );
        }
        Self {
            address: format!("127.0.0.1:{}", server.port),
            token: server.token(r#"path "transit/sign/bench" { capabilities = ["update"] }"#),
            key: key.parse().unwrap(),
            server,
        }
    }

    async fn send(&self, connection: &mut Connection, body: String) -> Bytes {
        let request = Request::post("/v1/transit/sign/bench")
            .header("host", &self.address)
            .header("x-vault-token", &self.token);
        connection.ready().await.unwrap();
        let reply = connection.send_request(request.body(body.into()).unwrap());
        let reply = reply.await.unwrap();
        assert!(reply.status().is_success());
        reply.into_body().collect().await.unwrap().to_bytes()
    }

    pub fn peak_memory(&self) -> u64 {
        peak_memory(self.server.id()).unwrap()
    }
}

impl Service for Vault {
    type Caller = Connection;

    async fn caller(&self, _: usize) -> Connection {
        let stream = TcpStream::connect(&self.address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let (sender, connection) = handshake(TokioIo::new(stream)).await.unwrap();
        tokio::spawn(connection);
        sender
    }

    /// Its replies are only searched, not parsed, which spares Vault's side some work.
    async fn sign(
        &self,
        connection: &mut Connection,
        digests: &[Digest],
        sampled: bool,
    ) -> Option<Signature> {
        let inputs: Vec<_> = digests
            .iter()
            .map(|digest| format!("{{\"input\":\"{}\"}}", BASE64_STANDARD.encode(digest)))
            .collect();
        let body = if let [input] = &inputs[..] {
            input.clone()
        } else {
            format!("{{\"batch_input\":[{}]}}", inputs.join(","))
        };
        let reply = self.send(connection, body).await;
        let signatures: Vec<_> = str::from_utf8(&reply)
            .unwrap()
            .split("vault:v1:")
            .skip(1)
            .collect();
        assert_eq!(signatures.len(), digests.len());
        sampled.then(|| signatures[0][..88].parse().unwrap())
    }

    fn verify(&self, samples: &[(Digest, Signature)]) {
        assert!(
            samples
                .iter()
                .all(|(digest, signature)| self.key.verifies(digest, signature))
        );
        // Otherwise the kernel writes the audit file out during our turn.
        self.server.sandbox.run("sync --file-system .").ok();
    }
}
