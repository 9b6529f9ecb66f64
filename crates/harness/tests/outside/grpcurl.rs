//! grpcurl, which learns the API by reflection.

use pith_signer_harness::{Run, documents, eventually};
use serde_json::{Value, json};

use crate::registry::Registry;

fn call(registry: &Registry, method: &str, request: Value) -> Run {
    let socket = registry.daemon.socket.replacen("unix:", "unix://", 1);
    let mut command = registry.sandbox.command("grpcurl -plaintext -d @");
    Run::of(
        command.args([&socket, method]),
        request.to_string().as_bytes(),
    )
}

#[test]
#[ignore = "needs grpcurl"]
fn grpcurl_signs_by_reflection_and_reads_a_refusal() {
    let registry = Registry::new();
    let sign = |document: String| {
        let request = json!({ "purpose": "PURPOSE_RECEIPT", "document_json": document });
        call(&registry, "pith.signer.v1.SignerService/Sign", request)
    };
    let reply = sign(documents::record(1).to_string()).ok().json();
    let verify = format!("signerctl verify - --keys {}", registry.daemon.url);
    registry
        .sandbox
        .run_with_input(&verify, reply["documentJson"].as_str().unwrap())
        .ok();
    sign("{".into())
        .says("InvalidArgument")
        .says("INVALID_JSON");
}

#[test]
#[ignore = "needs grpcurl"]
fn the_standard_health_service_answers() {
    let registry = Registry::new();
    let check = |service| {
        call(
            &registry,
            "grpc.health.v1.Health/Check",
            json!({ "service": service }),
        )
    };
    for service in [
        "",
        "pith.signer.v1.SignerService",
        "pith.signer.v1.AdminService",
    ] {
        eventually("it reports that it serves", || {
            check(service).stdout.contains("\"SERVING\"")
        });
    }
    check("no.Such").says("NotFound");
}
