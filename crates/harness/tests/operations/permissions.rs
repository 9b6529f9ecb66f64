//! Who may call what.

use pith_signer_client::{Client, Error, Purpose, SignRequest};
use pith_signer_harness::{Authority, Daemon, documents};
use pith_signer_proto::{self as proto, admin_service_client::AdminServiceClient};
use serde_json::{Value, json};
use tonic::codegen::tokio_stream::once;
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
use tonic_reflection::pb::{v1, v1alpha};

use crate::{
    calls::{OK, RUNTIME, UNREACHABLE, connect, outcome, sign},
    registry::{PLAIN, Registry, TLS, cert_caller, plain_client, token_caller, token_of},
};

const PERMISSIONS: [&str; 6] = ["record", "event", "bundle", "digest", "read", "admin"];

struct Call {
    rpc: &'static str,
    /// Each of these is enough.
    permitted_by: &'static [&'static str],
    /// The outcome for a caller who has the permission.
    then: &'static str,
    make: Box<dyn Fn(&Client) -> String>,
}

macro_rules! rpc {
    ($rpc:literal, $permitted_by:expr, $then:expr, $service:ty, $method:ident, $message:expr) => {
        Call {
            rpc: $rpc,
            permitted_by: $permitted_by,
            then: $then,
            make: Box::new(|client| {
                let send = |channel, request: tonic::Request<()>| async {
                    <$service>::new(channel)
                        .$method(request.map(|()| $message))
                        .await
                };
                outcome(RUNTIME.block_on(client.call((), send)))
            }),
        }
    };
}

macro_rules! list_services {
    ($version:ident) => {
        rpc!(
            "ServerReflectionInfo",
            &PERMISSIONS,
            OK,
            $version::server_reflection_client::ServerReflectionClient<_>,
            server_reflection_info,
            once($version::ServerReflectionRequest {
                host: String::new(),
                message_request: Some(
                    $version::server_reflection_request::MessageRequest::ListServices(String::new())
                ),
            })
        )
    };
}

fn signed(client: &Client, purpose: Purpose, document: &Value) -> Result<Value, Error> {
    let response = sign(client, SignRequest::document(purpose, document.to_string()))?;
    Ok(serde_json::from_str(&response.document_json).unwrap())
}

/// An unsigned record, event and bundle.
fn three_documents(daemon: &Daemon) -> [Value; 3] {
    let local = connect(pith_signer_client::Options::new(&daemon.socket));
    let record = signed(&local, Purpose::Receipt, &documents::record(1)).unwrap();
    let event = signed(&local, Purpose::Event, &documents::event(&record)).unwrap();
    [
        documents::record(1),
        documents::event(&record),
        documents::bundle(&record, &[event]),
    ]
}

fn signing_calls(daemon: &Daemon) -> Vec<Call> {
    let key_id = daemon.get("/pith-signing-key.json").json()["key_id"]
        .as_str()
        .unwrap()
        .to_owned();
    let purposes: [(_, &[&str]); 3] = [
        (Purpose::Receipt, &["record", "digest"]),
        (Purpose::Event, &["event", "digest"]),
        (Purpose::Bundle, &["bundle", "digest"]),
    ];
    let mut calls = Vec::new();
    for ((purpose, permitted_by), document) in purposes.into_iter().zip(three_documents(daemon)) {
        let digest = SignRequest {
            purpose: purpose.into(),
            expected_key_id: key_id.clone(),
            ..SignRequest::digest([7; 32])
        };
        let document = SignRequest::document(purpose, document.to_string());
        for (request, permitted_by) in [(document, permitted_by), (digest, &["digest"])] {
            let batch = vec![request.clone()];
            let alone = move |client: &Client| outcome(sign(client, request.clone()));
            let batched = move |client: &Client| {
                outcome(
                    RUNTIME
                        .block_on(client.sign_batch(batch.clone()))
                        .and_then(|mut answers| answers.remove(0)),
                )
            };
            calls.push(Call {
                rpc: "Sign",
                permitted_by,
                then: OK,
                make: Box::new(alone),
            });
            calls.push(Call {
                rpc: "SignBatch",
                permitted_by,
                then: OK,
                make: Box::new(batched),
            });
        }
    }
    calls
}

/// The changes name a sequence number that is past, so a permitted one gets as far as that check.
fn other_calls() -> Vec<Call> {
    type Admin = AdminServiceClient<tonic::transport::Channel>;
    type Signer = proto::signer_service_client::SignerServiceClient<tonic::transport::Channel>;
    const ADMIN: &[&str] = &["admin"];
    const READ: &[&str] = &["read", "admin"];
    const STALE: &str = "HISTORY_CHANGED";
    const NOW: Option<proto::rotate_key_request::When> =
        Some(proto::rotate_key_request::When::Now(true));
    vec![
        rpc!(
            "GetKeyDocument",
            &PERMISSIONS,
            OK,
            Signer,
            get_key_document,
            proto::GetKeyDocumentRequest {}
        ),
        rpc!(
            "GetStatus",
            READ,
            OK,
            Admin,
            get_status,
            proto::GetStatusRequest {}
        ),
        rpc!(
            "RotateKey",
            ADMIN,
            STALE,
            Admin,
            rotate_key,
            proto::RotateKeyRequest {
                when: NOW,
                ..Default::default()
            }
        ),
        rpc!(
            "CancelRollover",
            ADMIN,
            STALE,
            Admin,
            cancel_rollover,
            proto::CancelRolloverRequest::default()
        ),
        rpc!(
            "RevokeKey",
            ADMIN,
            STALE,
            Admin,
            revoke_key,
            proto::RevokeKeyRequest::default()
        ),
        rpc!(
            "AdoptSignatures",
            ADMIN,
            "CHANGE_REFUSED",
            Admin,
            adopt_signatures,
            proto::AdoptSignaturesRequest::default()
        ),
        rpc!(
            "RetractSignatures",
            ADMIN,
            "INVALID_REQUEST",
            Admin,
            retract_signatures,
            proto::RetractSignaturesRequest::default()
        ),
        rpc!(
            "ListEntries",
            READ,
            OK,
            Admin,
            list_entries,
            proto::ListEntriesRequest::default()
        ),
        rpc!(
            "Check",
            &PERMISSIONS,
            OK,
            HealthClient<_>,
            check,
            HealthCheckRequest::default()
        ),
        rpc!(
            "Watch",
            &PERMISSIONS,
            OK,
            HealthClient<_>,
            watch,
            HealthCheckRequest::default()
        ),
        list_services!(v1),
        list_services!(v1alpha),
    ]
}

fn rpcs_in_the_api() -> Vec<String> {
    let files = crate::registry::files_in(pith_signer_harness::repository().join("proto/pith"));
    let text: String = files
        .iter()
        .map(|path| std::fs::read_to_string(path).unwrap())
        .collect();
    text.lines()
        .filter_map(|line| Some(line.trim().strip_prefix("rpc ")?.split_once('(')?.0.into()))
        .collect()
}

#[test]
fn every_rpc_answers_every_kind_of_caller_as_the_settings_say() {
    let registry = Registry::new("");
    let clients = registry.certificates();
    let mut settings = [PLAIN, TLS].concat();
    for permission in PERMISSIONS {
        settings += &token_caller(permission, permission);
        for (kind, name) in [
            ("dns", format!("{permission}.example")),
            ("spiffe", format!("spiffe://example/{permission}")),
        ] {
            settings += &cert_caller(&format!("{kind}-{permission}"), &name, permission);
            clients.issue(&registry, &format!("{kind}-{permission}"), &name);
        }
    }
    clients.issue_until(&registry, "expired", "digest.example", 2020);
    clients.issue(&registry, "unlisted", "stranger.example");
    clients.issue(&registry, "other-case", "spiffe://example/DIGEST");
    Authority::new(&registry, "other-ca").issue(&registry, "foreign", "digest.example");
    registry.write(crate::registry::SETTINGS, settings);
    let daemon = registry.serve();

    // A caller has a permission, or else one outcome for everything.
    let options = |file: Option<&str>| registry.tls_options(&daemon, file);
    let hash = pith_signer_core::digest::Digest::of(token_of("digest")).to_string();
    let mut callers: Vec<(String, _, Result<&str, &str>)> = [
        ("nothing", options(None), "UNAUTHENTICATED"),
        (
            "a wrong token",
            options(None).with_token("wrong"),
            "UNAUTHENTICATED",
        ),
        (
            "a token's hash",
            options(None).with_token(hash),
            "UNAUTHENTICATED",
        ),
        (
            "a wrong token and a good certificate",
            options(Some("dns-digest")).with_token("wrong"),
            "UNAUTHENTICATED",
        ),
        (
            "an unlisted name",
            options(Some("unlisted")),
            "UNAUTHENTICATED",
        ),
        (
            "a SPIFFE path in another case",
            options(Some("other-case")),
            "UNAUTHENTICATED",
        ),
        (
            "an expired certificate",
            options(Some("expired")),
            UNREACHABLE,
        ),
        (
            "a foreign certificate",
            options(Some("foreign")),
            UNREACHABLE,
        ),
    ]
    .map(|(who, options, outcome)| (who.into(), options, Err(outcome)))
    .into();
    for permission in PERMISSIONS {
        callers.push((
            format!("token-{permission}"),
            options(None).with_token(token_of(permission)),
            Ok(permission),
        ));
        for file in [format!("dns-{permission}"), format!("spiffe-{permission}")] {
            callers.push((file.clone(), options(Some(&file)), Ok(permission)));
        }
    }

    let calls: Vec<_> = signing_calls(&daemon)
        .into_iter()
        .chain(other_calls())
        .collect();
    for rpc in rpcs_in_the_api() {
        assert!(
            calls.iter().any(|call| call.rpc == rpc),
            "the table lacks {rpc}"
        );
    }
    let mut entries = registry.status()["log_size"].as_u64().unwrap();
    for (who, options, standing) in callers {
        let client = connect(options);
        for (row, call) in calls.iter().enumerate() {
            let expected = match standing {
                Ok(permission) if call.permitted_by.contains(&permission) => call.then,
                Ok(_) => "PERMISSION_DENIED",
                Err(outcome) => outcome,
            };
            assert_eq!(
                (call.make)(&client),
                expected,
                "{} (row {row}) with {who}",
                call.rpc
            );
            entries += u64::from(expected == OK && call.rpc.starts_with("Sign"));
        }
    }
    assert_eq!(
        registry.status()["log_size"],
        entries,
        "only what was permitted is logged"
    );
}

#[test]
fn a_record_caller_gets_no_signature_that_verifies_as_an_event_or_bundle() {
    let registry = Registry::new(&(PLAIN.to_owned() + &token_caller("builder", "record")));
    let daemon = registry.serve();
    let builder = plain_client(&daemon, "builder");
    let local = connect(pith_signer_client::Options::new(&daemon.socket));
    let [_, event, bundle] = three_documents(&daemon);
    let targets: [(_, _, _, &[&str]); 2] = [
        (
            Purpose::Event,
            event,
            "event_type",
            &["signature", "content_sha256", "event_id"],
        ),
        (
            Purpose::Bundle,
            bundle,
            "bundle_type",
            &["bundle_signature"],
        ),
    ];
    for (purpose, unsigned, marker, outside_digest) in targets {
        // The very bytes that a genuine signature is over.
        let genuine = signed(&local, purpose, &unsigned).unwrap();
        let mut covered = genuine.clone();
        covered
            .as_object_mut()
            .unwrap()
            .retain(|name, _| !outside_digest.contains(&name.as_str()));
        let digest = documents::digest(&covered);
        let text = covered.to_string();
        assert!(genuine.to_string().contains(&digest.to_string()));

        let escaped = text.replace(marker, &marker.replace('_', "\\u005f"));
        for text in [text, escaped] {
            let attempt = |text: String| {
                outcome(sign(
                    &builder,
                    SignRequest::document(Purpose::Receipt, text),
                ))
            };
            assert_eq!(
                attempt(format!("{{\"canonical_record\":{text}}}")),
                "INCONSISTENT_DOCUMENT"
            );
            assert_eq!(attempt(text), "WRONG_PURPOSE");
        }
        assert_eq!(
            outcome(sign(&builder, SignRequest::digest(digest.0))),
            "PERMISSION_DENIED"
        );
        let claimed = json!({ "canonical_record": {}, "canonical_sha256": digest });
        assert_eq!(
            outcome(signed(&builder, Purpose::Receipt, &claimed)),
            "INCONSISTENT_DOCUMENT"
        );

        // What it can have signed is a record that holds the target, and that signature does not carry over.
        let receipt =
            &signed(&builder, Purpose::Receipt, &json!({ "inside": covered })).unwrap()["receipt"];
        let verify = |document: &Value| {
            registry.run_with_input(
                &format!("signerctl verify - --keys {}", daemon.url),
                document.to_string(),
            )
        };
        let mut forged = genuine.clone();
        forged[outside_digest[0]]["signature_b64"] = receipt["signature_b64"].clone();
        verify(&genuine).ok();
        verify(&forged).exits(1);
    }
}
