//! The builders' service: checks requests at the edge, and hands them to the authority.

use std::time::Instant;

use pith_signer_core::{
    digest::Digest,
    document::{Purpose, ReceiptOptions},
};
use pith_signer_proto::{
    self as proto, sign_request, sign_result::Outcome, signer_service_server::SignerService,
};
use tonic::{Request, Response, Status};

use super::{Service, caller_of, callers::Caller, given, time_field};
use crate::{
    authority::{
        Item,
        prepare::{self, Content, Issued},
    },
    refusal::{Reason, Refusal, refuse},
    settings::Permission,
};

const MAX_BUILDER_VERSION: usize = 256;

#[tonic::async_trait]
impl SignerService for Service {
    async fn sign(
        &self,
        request: Request<proto::SignRequest>,
    ) -> Result<Response<proto::SignResponse>, Status> {
        let caller = caller_of(&request);
        let answers = self.sign_all(&caller, vec![request.into_inner()]).await;
        self.answer(
            &caller,
            "Sign",
            answers
                .and_then(|mut answers| answers.swap_remove(0))
                .map(response),
        )
    }

    async fn sign_batch(
        &self,
        request: Request<proto::SignBatchRequest>,
    ) -> Result<Response<proto::SignBatchResponse>, Status> {
        let caller = caller_of(&request);
        let answers = self
            .sign_all(&caller, request.into_inner().requests)
            .await
            .map(|answers| {
                let refusals: Vec<_> = answers
                    .iter()
                    .filter_map(|answer| answer.as_ref().err())
                    .collect();
                self.refusals
                    .record(&caller.requester.name, "SignBatch", &refusals);
                let outcome = |answer: Result<_, Refusal>| {
                    answer.map_or_else(
                        |refusal| Outcome::Refusal(refusal.into()),
                        |issued| Outcome::Response(response(issued)),
                    )
                };
                proto::SignBatchResponse {
                    results: answers
                        .into_iter()
                        .map(|answer| proto::SignResult {
                            outcome: Some(outcome(answer)),
                        })
                        .collect(),
                }
            });
        self.answer(&caller, "SignBatch", answers)
    }

    async fn get_key_document(
        &self,
        _: Request<proto::GetKeyDocumentRequest>,
    ) -> Result<Response<proto::GetKeyDocumentResponse>, Status> {
        let document_json =
            String::from_utf8_lossy(&self.authority.board.snapshot().epoch.document).into_owned();
        Ok(Response::new(proto::GetKeyDocumentResponse {
            document_json,
        }))
    }
}

impl Service {
    async fn sign_all(
        &self,
        caller: &Caller,
        requests: Vec<proto::SignRequest>,
    ) -> Result<Vec<Result<Issued, Refusal>>, Refusal> {
        let started = Instant::now();
        caller
            .rate
            .map_or(Ok(()), |rate| caller.allowance.spend(rate, requests.len()))?;
        let items = requests
            .into_iter()
            .map(|request| item(caller, request))
            .collect();
        let answers = self.authority.sign(&caller.requester, items).await?;
        caller
            .signatures
            .inc_by(answers.iter().flatten().count() as u64);
        self.metrics
            .sign_seconds
            .observe(started.elapsed().as_secs_f64());
        Ok(answers)
    }
}

fn item(caller: &Caller, request: proto::SignRequest) -> Item {
    let (purpose, permission) = match request.purpose() {
        proto::Purpose::Receipt => (Purpose::Receipt, Permission::Record),
        proto::Purpose::Event => (Purpose::Event, Permission::Event),
        proto::Purpose::Bundle => (Purpose::Bundle, Permission::Bundle),
        proto::Purpose::Unspecified => {
            refuse!(
                InvalidRequest,
                "set purpose to PURPOSE_RECEIPT, PURPOSE_EVENT or PURPOSE_BUNDLE"
            )
        }
    };
    let expected_key = given(request.expected_key_id);
    let content = match request.content {
        None => refuse!(InvalidRequest, "set sha256 or document_json"),
        Some(sign_request::Content::DocumentJson(text)) => caller
            .require(permission)
            .map(|()| Content::Document(text))?,
        Some(sign_request::Content::Sha256(bytes)) => {
            caller.require(Permission::Digest)?;
            if purpose != Purpose::Receipt && expected_key.is_none() {
                refuse!(
                    InvalidRequest,
                    "{} names its key, so its digest needs expected_key_id",
                    purpose.subject()
                );
            }
            Content::Digest(
                Digest::from_slice(&bytes).map_err(|error| Reason::InvalidDigest.because(error))?,
            )
        }
    };
    let options = request.receipt.unwrap_or_default();
    if purpose != Purpose::Receipt && options != proto::ReceiptOptions::default() {
        refuse!(
            InvalidRequest,
            "{} has no receipt; leave the receipt options out",
            purpose.subject()
        );
    }
    if options.builder_version.len() > MAX_BUILDER_VERSION {
        refuse!(
            TooLarge,
            "builder_version is longer than {MAX_BUILDER_VERSION} bytes; shorten it"
        );
    }
    let receipt = ReceiptOptions {
        first_computed_at: time_field("first_computed_at", &options.first_computed_at)?,
        last_reissued_at: time_field("last_reissued_at", &options.last_reissued_at)?,
        builder_version: given(options.builder_version)
            .unwrap_or_else(|| (*caller.requester.name).into()),
    };
    Ok(prepare::Request {
        purpose,
        content,
        expected_key,
        receipt,
    })
}

fn response(issued: Issued) -> proto::SignResponse {
    proto::SignResponse {
        sha256: issued.digest.0.into(),
        signature: issued.signature.0.into(),
        key_id: issued.key_id.as_str().into(),
        signed_at: issued.signed_at,
        log_index: issued.index,
        block_json: issued.block,
        document_json: issued.document.unwrap_or_default(),
    }
}
