//! Vault Transit under test: raft storage, an Ed25519 key, and a token with a policy for that key.

use std::{
    fs,
    process::{Child, Stdio},
};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::{BodyExt, Full};
use hyper::{
    Request,
    client::conn::http1::{SendRequest, handshake},
};
use hyper_util::rt::TokioIo;
use pith_signer_core::public_key::{PublicKey, Signature};
use pith_signer_harness::{Sandbox, eventually, free_port, peak_memory};
use serde_json::{Value, json};
use tokio::net::TcpStream;

use crate::load::{Digest, RUNTIME, Service};

type Connection = SendRequest<Full<Bytes>>;

pub struct Vault {
    process: Child,
    address: String,
    token: String,
    key: Option<PublicKey>,
    sandbox: Sandbox,
}

impl Vault {
    pub fn start(audit: bool) -> Self {
        // Vault's cloud drivers may probe for a metadata service when it starts.

        let is_routed = fs::read_to_string("/proc/self/net/route")
            .unwrap()
            .lines()
            .count()
            > 1;
        assert!(
            !is_routed,
            "Vault is run only where there is nothing but loopback; use scripts/bench"
        );

        let sandbox = Sandbox::new();
        let address = format!("127.0.0.1:{}", free_port());
        let config = json!({
            "storage": { "raft": { "path": sandbox.path(""), "node_id": "bench" } },
            "listener": { "tcp": { "address": address, "tls_disable": true } },
            "api_addr": format!("http://{address}"),
            "cluster_addr": format!("https://127.0.0.1:{}", free_port()),
            "disable_mlock": true,
        });
        sandbox.write("vault.json", config.to_string());
        let mut command = sandbox.command("vault server -config vault.json");
        command
            .env("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true")
            .env("AWS_EC2_METADATA_DISABLED", "true");
        let process = command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("vault is on PATH; use scripts/bench");
        let mut vault = Self {
            process,
            address,
            token: String::new(),
            key: None,
            sandbox,
        };
        vault.set_up(audit);
        vault
    }

    fn set_up(&mut self, audit: bool) {
        eventually("Vault listens", || {
            std::net::TcpStream::connect(&self.address).is_ok()
        });
        let keys = self
            .ask(
                "PUT",
                "sys/init",
                &json!({ "secret_shares": 1, "secret_threshold": 1 }),
            )
            .unwrap();
        self.ask("PUT", "sys/unseal", &json!({ "key": keys["keys"][0] }))
            .unwrap();
        self.token = keys["root_token"].as_str().unwrap().into();
        eventually("Vault leads", || {
            self.ask("POST", "sys/mounts/transit", &json!({ "type": "transit" }))
                .is_ok()
        });
        self.ask("POST", "transit/keys/bench", &json!({ "type": "ed25519" }))
            .unwrap();
        let key = self.ask("GET", "transit/keys/bench", &json!({})).unwrap();
        self.key = Some(
            key["data"]["keys"]["1"]["public_key"]
                .as_str()
                .unwrap()
                .parse()
                .unwrap(),
        );
        let policy = "path \"transit/sign/bench\" { capabilities = [\"update\"] }";
        self.ask("PUT", "sys/policies/acl/sign", &json!({ "policy": policy }))
            .unwrap();
        if audit {
            self.ask(
                "PUT",
                "sys/audit/file",
                &json!({ "type": "file", "options": { "file_path": self.sandbox.path("audit.log") } }),
            )
            .unwrap();
        }
        let token = self
            .ask(
                "POST",
                "auth/token/create",
                &json!({ "policies": ["sign"] }),
            )
            .unwrap();
        self.token = token["auth"]["client_token"].as_str().unwrap().into();
    }

    fn ask(&self, method: &str, path: &str, body: &Value) -> Result<Value, String> {
        let reply = RUNTIME.block_on(async {
            self.send(&mut self.caller(0).await, method, path, body.to_string())
                .await
        })?;
        Ok(serde_json::from_slice(&reply).unwrap_or_default())
    }

    async fn send(
        &self,
        connection: &mut Connection,
        method: &str,
        path: &str,
        body: String,
    ) -> Result<Bytes, String> {
        let request = Request::builder()
            .method(method)
            .uri(format!("/v1/{path}"))
            .header("host", &self.address)
            .header("x-vault-token", &self.token);
        connection.ready().await.unwrap();
        let (parts, body) = connection
            .send_request(request.body(body.into()).unwrap())
            .await
            .unwrap()
            .into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        if parts.status.is_success() {
            Ok(body)
        } else {
            Err(String::from_utf8_lossy(&body).into())
        }
    }

    pub fn peak_memory(&self) -> u64 {
        peak_memory(self.process.id()).unwrap()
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
        let reply = self
            .send(connection, "POST", "transit/sign/bench", body)
            .await
            .unwrap();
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
                .all(|(digest, signature)| self.key.unwrap().verifies(digest, signature))
        );
        // Otherwise the kernel writes the audit file out during our turn.
        self.sandbox.run("sync --file-system .").ok();
    }
}

impl Drop for Vault {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
