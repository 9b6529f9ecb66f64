//! Vault Transit under test: raft storage, an Ed25519 key, and a token with a policy for that key.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Request;
use pith_signer_core::public_key::{PublicKey, Signature};
use pith_signer_harness::{self as harness, peak_memory};
use serde_json::json;

use crate::{
    load::{Digest, Service},
    wire::{Http1, first_signature},
};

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

    pub fn peak_memory(&self) -> u64 {
        peak_memory(self.server.id()).unwrap()
    }
}

impl Service for Vault {
    type Caller = Http1;

    async fn callers(&self, count: usize) -> Vec<Http1> {
        Http1::connect_many(&self.address, count).await
    }

    async fn sign(&self, http: &mut Http1, digests: &[Digest], sampled: bool) -> Option<Signature> {
        let inputs: Vec<_> = digests
            .iter()
            .map(|digest| format!("{{\"input\":\"{}\"}}", BASE64_STANDARD.encode(digest)))
            .collect();
        let body = if let [input] = &inputs[..] {
            input.clone()
        } else {
            format!("{{\"batch_input\":[{}]}}", inputs.join(","))
        };
        let head = Request::post("/v1/transit/sign/bench")
            .header("host", &self.address)
            .header("x-vault-token", &self.token);
        let reply = http.send(head.body(body.into()).unwrap()).await;
        first_signature(&reply, "vault:v1:", digests.len(), sampled)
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
