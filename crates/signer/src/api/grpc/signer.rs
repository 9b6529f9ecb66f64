//! The builders' gRPC service.

use std::iter;

use pith_signer_core::document::Purpose;
use pith_signer_proto::{
    self as proto, sign_request::Content, sign_result::Outcome,
    signer_service_server::SignerService,
};
use tonic::Request;

use super::{
    handler::{Answer, Handler, caller_of, given},
    status::item_refusal,
};
use crate::{
    access::Caller,
    service::{ContentInput, Issued, ReceiptInput, Refusal, SignInput},
};

impl Handler {
    pub async fn sign_one(
        &self,
        caller: &Caller,
        request: proto::SignRequest,
    ) -> Answer<proto::SignResponse> {
        let inputs = iter::once(Ok(input(request)));
        let answers = self.0.signing.sign(caller, inputs).await;
        let answer = answers.and_then(|mut answers| answers.swap_remove(0));
        self.answer(caller, "Sign", answer.map(response))
    }

    pub async fn sign_many(
        &self,
        caller: &Caller,
        request: proto::SignBatchRequest,
    ) -> Answer<proto::SignBatchResponse> {
        let inputs = request.requests.into_iter().map(input).map(Ok);
        let answers = self.0.signing.sign(caller, inputs).await;
        let response = answers.map(|answers| {
            let refusals = answers.iter().filter_map(|answer| answer.as_ref().err());
            let refusals: Vec<_> = refusals.collect();
            self.0.refusals.record(&caller.name, "SignBatch", &refusals);
            proto::SignBatchResponse {
                results: answers.into_iter().map(result).collect(),
            }
        });
        self.answer(caller, "SignBatch", response)
    }
}

#[tonic::async_trait]
impl SignerService for Handler {
    async fn sign(&self, request: Request<proto::SignRequest>) -> Answer<proto::SignResponse> {
        let caller = caller_of(&request);
        self.sign_one(&caller, request.into_inner()).await
    }

    async fn sign_batch(
        &self,
        request: Request<proto::SignBatchRequest>,
    ) -> Answer<proto::SignBatchResponse> {
        let caller = caller_of(&request);
        self.sign_many(&caller, request.into_inner()).await
    }

    async fn get_key_document(
        &self,
        request: Request<proto::GetKeyDocumentRequest>,
    ) -> Answer<proto::GetKeyDocumentResponse> {
        let snapshot = self.0.public.latest().await;
        let response =
            snapshot
                .epoch
                .document()
                .await
                .map(|document| proto::GetKeyDocumentResponse {
                    document_json: String::from_utf8_lossy(&document.text).into(),
                });
        self.answer(
            &caller_of(&request),
            "GetKeyDocument",
            response.map_err(Into::into),
        )
    }
}

fn input(request: proto::SignRequest) -> SignInput {
    let purpose = match request.purpose() {
        proto::Purpose::Receipt => Some(Purpose::Receipt),
        proto::Purpose::Event => Some(Purpose::Event),
        proto::Purpose::Bundle => Some(Purpose::Bundle),
        proto::Purpose::Unspecified => None,
    };
    let content = request.content.map(|content| match content {
        Content::DocumentJson(text) => ContentInput::Document(text),
        Content::Sha256(bytes) => ContentInput::Sha256(bytes),
    });
    let receipt = request.receipt.unwrap_or_default();
    SignInput {
        purpose,
        content,
        expected_key: given(request.expected_key_id),
        receipt: ReceiptInput {
            builder_version: given(receipt.builder_version),
            first_computed_at: given(receipt.first_computed_at),
            last_reissued_at: given(receipt.last_reissued_at),
        },
    }
}

fn result(answer: Result<Issued, Refusal>) -> proto::SignResult {
    let outcome = match answer {
        Ok(issued) => Outcome::Response(response(issued)),
        Err(refusal) => Outcome::Refusal(item_refusal(refusal)),
    };
    proto::SignResult {
        outcome: Some(outcome),
    }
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
