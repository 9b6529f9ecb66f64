//! MiniStack, which emulates AWS KMS. It checks no credentials and no policy.

use std::{
    net::TcpStream,
    process::{Child, Stdio},
};

use serde_json::{Value, json};
use ureq::http::Request;

use crate::{Reply, Sandbox, eventually, free_port, isolation::require_isolation};

pub struct Kms {
    process: Child,
    pub port: u16,
    _sandbox: Sandbox,
}

impl Kms {
    pub const REGION: &str = "us-east-1";
    pub const SECRET: &str = "throwaway-secret-access-key";

    pub fn start() -> Self {
        require_isolation();
        let sandbox = Sandbox::new();
        let port = free_port();
        let mut command = sandbox.command("ministack");
        command
            .env("BIND_HOST", "127.0.0.1")
            .env("GATEWAY_PORT", port.to_string())
            .env("SFTP_ENABLED", "0")
            .env("IOT_MTLS_ENABLED", "0")
            .env("TMPDIR", sandbox.path(""))
            // It would tidy up the containers of a Docker that it found.
            .env(
                "DOCKER_HOST",
                format!("unix://{}", sandbox.path("none").display()),
            );
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let kms = Self {
            process: process.expect("ministack is on PATH; scripts/test installs it"),
            port,
            _sandbox: sandbox,
        };
        eventually("MiniStack listens", || {
            TcpStream::connect(("127.0.0.1", port)).is_ok()
        });
        // Its first call loads the service, which takes longer than a daemon would wait.
        kms.keys();
        kms
    }

    /// Has the sandbox's programs find KMS at this port, with credentials of no use anywhere else.
    pub fn point(sandbox: &mut Sandbox, port: u16) {
        sandbox.set_env("AWS_ENDPOINT_URL_KMS", format!("http://127.0.0.1:{port}"));
        sandbox.set_env("AWS_REGION", Self::REGION);
        sandbox.set_env("AWS_ACCESS_KEY_ID", "throwaway");
        sandbox.set_env("AWS_SECRET_ACCESS_KEY", Self::SECRET);
        sandbox.set_env("AWS_EC2_METADATA_DISABLED", "true");
        for file in ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"] {
            sandbox.set_env(file, "/dev/null");
        }
    }

    /// What `DescribeKey` says of every key.
    pub fn keys(&self) -> Vec<Value> {
        let listed = self.ask("ListKeys", json!({}));
        let describe = |key: &Value| {
            let mut answer = self.ask("DescribeKey", json!({ "KeyId": key["KeyId"] }));
            answer["KeyMetadata"].take()
        };
        listed["Keys"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect()
    }

    #[track_caller]
    pub fn ask(&self, action: &str, body: Value) -> Value {
        let scope = format!("throwaway/20270101/{}/kms/aws4_request", Self::REGION);
        let request = Request::post(format!("http://127.0.0.1:{}/", self.port))
            .header(
                "authorization",
                format!("AWS4-HMAC-SHA256 Credential={scope}"),
            )
            .header("content-type", "application/x-amz-json-1.1")
            .header("x-amz-target", format!("TrentService.{action}"));
        let reply = Reply::send(request.body(body.to_string()).unwrap()).unwrap();
        assert_eq!(reply.status, 200, "{action}: {}", reply.text());
        serde_json::from_slice(&reply.body).unwrap_or_default()
    }
}

impl Drop for Kms {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
