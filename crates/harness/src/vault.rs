//! A real Vault, unsealed, with Transit at its default mount.

use std::{
    net::TcpStream,
    process::{Child, Stdio},
};

use serde_json::{Value, json};
use ureq::http::Request;

use crate::{
    Authority, Reply, Sandbox, eventually, free_port, isolation::require_isolation, manual,
};

pub struct Vault {
    process: Child,
    pub port: u16,
    /// The same Vault, with a certificate under `ca.pem` in its sandbox.
    pub tls_port: u16,
    unseal_key: Value,
    root_token: String,
    pub sandbox: Sandbox,
}

impl Vault {
    /// It starts in a second, where raft takes several to elect itself.
    pub fn in_memory() -> Self {
        Self::start(json!({ "inmem": {} }))
    }

    pub fn on_raft() -> Self {
        Self::start(json!({ "raft": { "path": ".", "node_id": "only" } }))
    }

    fn start(storage: Value) -> Self {
        require_isolation();
        let mut sandbox = Sandbox::new();
        sandbox.set_env("SNOWFLAKE_DISABLE_PLATFORM_DETECTION", "true");
        sandbox.set_env("AWS_EC2_METADATA_DISABLED", "true");
        Authority::new(&sandbox, "ca").issue(&sandbox, "server", "127.0.0.1");
        let [port, tls_port, cluster_port] = [(); 3].map(|()| free_port());
        let address = |port| format!("127.0.0.1:{port}");
        let config = json!({
            "storage": storage,
            "listener": [
                { "tcp": {
                    "address": address(port),
                    "cluster_address": address(cluster_port),
                    "tls_disable": true,
                } },
                { "tcp": {
                    "address": address(tls_port),
                    "cluster_address": address(free_port()),
                    "tls_cert_file": "server.pem",
                    "tls_key_file": "server.key",
                } },
            ],
            "api_addr": format!("http://{}", address(port)),
            "cluster_addr": format!("https://{}", address(cluster_port)),
            "disable_mlock": true,
        });
        sandbox.write("vault.json", config.to_string());
        let mut command = sandbox.command("vault server -config vault.json");
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let mut vault = Self {
            process: process.expect("vault is on PATH; scripts/test installs it"),
            port,
            tls_port,
            unseal_key: Value::Null,
            root_token: String::new(),
            sandbox,
        };
        vault.set_up();
        vault
    }

    fn set_up(&mut self) {
        eventually("Vault listens", || {
            TcpStream::connect(("127.0.0.1", self.port)).is_ok()
        });
        let shares = json!({ "secret_shares": 1, "secret_threshold": 1 });
        let secrets = self.ask("PUT", "sys/init", shares);
        self.unseal_key = secrets["keys"][0].clone();
        self.root_token = secrets["root_token"].as_str().unwrap().into();
        self.unseal();
        self.ask("POST", "sys/mounts/transit", json!({ "type": "transit" }));
    }

    pub fn seal(&self) {
        self.ask("PUT", "sys/seal", json!({}));
    }

    pub fn unseal(&self) {
        self.ask("PUT", "sys/unseal", json!({ "key": self.unseal_key }));
        eventually("Vault leads", || {
            let reply = self.send(&self.root_token, "GET", "sys/mounts", json!({}));
            reply.status == 200
        });
    }

    /// The manual's least policy for keys in Vault, and then that for a seal there.
    pub fn policies_in_the_manual() -> [String; 2] {
        let blocks = manual::blocks_of("hcl", "docs/custody.md");
        blocks.try_into().unwrap()
    }

    /// A new token that has this policy alone.
    pub fn token(&self, policy: &str) -> String {
        let name = format!("policy-{:x}", rand::random::<u64>());
        let path = format!("sys/policies/acl/{name}");
        self.ask("PUT", &path, json!({ "policy": policy }));
        let wanted = json!({ "policies": [name], "no_default_policy": true });
        let made = self.ask("POST", "auth/token/create", wanted);
        made["auth"]["client_token"].as_str().unwrap().into()
    }

    /// The names of Transit's keys.
    pub fn keys(&self) -> Vec<String> {
        let reply = self.send(&self.root_token, "GET", "transit/keys?list=true", json!({}));
        serde_json::from_value(reply.json()["data"]["keys"].take()).unwrap_or_default()
    }

    /// As root. It must succeed.
    #[track_caller]
    pub fn ask(&self, method: &str, path: &str, body: Value) -> Value {
        let reply = self.send(&self.root_token, method, path, body);
        assert!(reply.status < 300, "{method} {path}: {}", reply.text());
        serde_json::from_slice(&reply.body).unwrap_or_default()
    }

    pub fn send(&self, token: &str, method: &str, path: &str, body: Value) -> Reply {
        let request = Request::builder()
            .method(method)
            .uri(format!("http://127.0.0.1:{}/v1/{path}", self.port))
            .header("x-vault-token", token);
        Reply::send(request.body(body.to_string()).unwrap()).unwrap()
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for Vault {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
