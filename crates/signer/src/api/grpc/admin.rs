//! The operators' gRPC service.

use pith_signer_proto::{
    self as proto, admin_service_server::AdminService, rotate_key_request::When,
};
use tonic::Request;

use super::handler::{Answer, Handler, caller_of, given};
use crate::service::{
    ListInput, Listed, Observer, Operator, Refusal, Report, RetractInput, RevokeInput, RotateInput,
    WhenInput,
};

impl Handler {
    async fn as_operator<Q, T>(
        &self,
        rpc: &str,
        request: Request<Q>,
        work: impl AsyncFnOnce(Operator<'_>, Q) -> Result<T, Refusal>,
    ) -> Answer<T> {
        let caller = caller_of(&request);
        let result = match self.0.admin.operator(&caller) {
            Ok(operator) => work(operator, request.into_inner()).await,
            Err(refusal) => Err(refusal),
        };
        self.answer(&caller, rpc, result)
    }
}

#[tonic::async_trait]
impl AdminService for Handler {
    async fn get_status(
        &self,
        request: Request<proto::GetStatusRequest>,
    ) -> Answer<proto::GetStatusResponse> {
        let caller = caller_of(&request);
        let status = async { Ok(get_status(self.0.admin.observer(&caller)?).await) };
        self.answer(&caller, "GetStatus", status.await)
    }

    async fn rotate_key(
        &self,
        request: Request<proto::RotateKeyRequest>,
    ) -> Answer<proto::RotateKeyResponse> {
        self.as_operator("RotateKey", request, rotate_key).await
    }

    async fn cancel_rollover(
        &self,
        request: Request<proto::CancelRolloverRequest>,
    ) -> Answer<proto::CancelRolloverResponse> {
        self.as_operator("CancelRollover", request, cancel).await
    }

    async fn revoke_key(
        &self,
        request: Request<proto::RevokeKeyRequest>,
    ) -> Answer<proto::RevokeKeyResponse> {
        self.as_operator("RevokeKey", request, revoke_key).await
    }

    async fn adopt_signatures(
        &self,
        request: Request<proto::AdoptSignaturesRequest>,
    ) -> Answer<proto::AdoptSignaturesResponse> {
        self.as_operator("AdoptSignatures", request, adopt).await
    }

    async fn retract_signatures(
        &self,
        request: Request<proto::RetractSignaturesRequest>,
    ) -> Answer<proto::RetractSignaturesResponse> {
        self.as_operator("RetractSignatures", request, retract)
            .await
    }

    async fn list_entries(
        &self,
        request: Request<proto::ListEntriesRequest>,
    ) -> Answer<proto::ListEntriesResponse> {
        let caller = caller_of(&request);
        let request = request.into_inner();
        let page = async { list_entries(self.0.admin.observer(&caller)?, request).await };
        self.answer(&caller, "ListEntries", page.await)
    }
}

async fn get_status(observer: Observer<'_>) -> proto::GetStatusResponse {
    let stock = observer.stock().await;
    let precautions = stock.iter().flat_map(|stock| &stock.precautions);
    let Report {
        snapshot,
        blocker,
        warnings,
        heard,
        expiries,
        ..
    } = observer.status();
    let history = snapshot.history();
    let active = history.active();
    let blocker = blocker.map(|refusal| refusal.message);
    let witnessed = heard.witnesses.map(|report| report.witnessed);
    let precautions = precautions.map(ToString::to_string);
    proto::GetStatusResponse {
        origin: history.origin().to_string(),
        ready: blocker.is_none(),
        problems: blocker.into_iter().chain(warnings).collect(),
        active_key_id: active.id.to_string(),
        active_fingerprint: active.fingerprint().to_string(),
        next_key_id: text(history.next().map(|next| &next.id)),
        rotates_at: text(active.rotates_at),
        log_size: snapshot.head.size,
        log_root: snapshot.head.root.0.into(),
        next_sequence: history.next_sequence(),
        pin: history.pin().to_string(),
        witnessed_size: witnessed.map(|last| last.map_or(0, |(size, _)| size)),
        witnessed_at: text(witnessed.flatten().map(|(_, time)| time)),
        version: env!("CARGO_PKG_VERSION").into(),
        precautions: precautions.chain(expiries.warnings()).collect(),
        anchored_size: heard.anchors.map(|report| report.anchored),
    }
}

async fn rotate_key(
    operator: Operator<'_>,
    request: proto::RotateKeyRequest,
) -> Result<proto::RotateKeyResponse, Refusal> {
    let when = request.when.and_then(|when| match when {
        When::At(at) => given(at).map(WhenInput::At),
        When::InSeconds(seconds) => Some(WhenInput::InSeconds(seconds)),
        When::Now(now) => now.then_some(WhenInput::Now),
    });
    let input = RotateInput {
        expected_sequence: request.expected_sequence,
        when,
        force: request.force,
        dry_run: request.dry_run,
    };
    let rotated = operator.rotate(input).await?;
    Ok(proto::RotateKeyResponse {
        key_id: rotated.key.id.to_string(),
        fingerprint: rotated.key.fingerprint().to_string(),
        next_key_id: rotated.next_id.to_string(),
        next_fingerprint: text(rotated.next_fingerprint),
        rotates_at: rotated.rotates_at.to_string(),
        pin: text(rotated.pin),
        closes_adoption: rotated.key.imported,
        never_adopted: rotated.never_adopted,
    })
}

async fn cancel(
    operator: Operator<'_>,
    request: proto::CancelRolloverRequest,
) -> Result<proto::CancelRolloverResponse, Refusal> {
    let cancelled = operator.cancel(request.expected_sequence).await?;
    Ok(proto::CancelRolloverResponse {
        cancelled_key_id: cancelled.key_id.to_string(),
        pin: cancelled.pin.to_string(),
    })
}

async fn revoke_key(
    operator: Operator<'_>,
    request: proto::RevokeKeyRequest,
) -> Result<proto::RevokeKeyResponse, Refusal> {
    let input = RevokeInput {
        expected_sequence: request.expected_sequence,
        key: request.key_id,
        reason: request.reason,
        since: given(request.since),
        dry_run: request.dry_run,
    };
    let revoked = operator.revoke(input).await?;
    Ok(proto::RevokeKeyResponse {
        cutoff_size: revoked.cutoff_size,
        kept: revoked.kept,
        lost: revoked.lost,
        never_adopted: revoked.never_adopted,
        new_key_id: text(revoked.new_key),
        cancelled_key_id: text(revoked.cancelled),
        pin: text(revoked.pin),
    })
}

async fn adopt(
    operator: Operator<'_>,
    request: proto::AdoptSignaturesRequest,
) -> Result<proto::AdoptSignaturesResponse, Refusal> {
    let offered = request.signatures.len() as u64;
    let earlier = request.signatures.into_iter();
    let earlier = earlier.map(|earlier| (earlier.sha256, earlier.signature));
    let adopted = operator.adopt(earlier.collect()).await?;
    Ok(proto::AdoptSignaturesResponse {
        adopted,
        already_logged: offered - adopted,
    })
}

async fn retract(
    operator: Operator<'_>,
    request: proto::RetractSignaturesRequest,
) -> Result<proto::RetractSignaturesResponse, Refusal> {
    let input = RetractInput {
        digests: request.sha256s,
        caller: given(request.caller),
        since: given(request.since),
        until: given(request.until),
        reason: request.reason,
        dry_run: request.dry_run,
    };
    let outcome = operator.retract(input).await?;
    Ok(proto::RetractSignaturesResponse {
        retracted: outcome.retracted,
        already_retracted: outcome.already,
        shared_sha256s: outcome.shared.iter().flat_map(|digest| digest.0).collect(),
        total: outcome.total,
        retracted_sha256s: outcome.digests.iter().flat_map(|digest| digest.0).collect(),
    })
}

async fn list_entries(
    observer: Observer<'_>,
    request: proto::ListEntriesRequest,
) -> Result<proto::ListEntriesResponse, Refusal> {
    let input = ListInput {
        start: request.start_index,
        key: given(request.key_id),
        since: given(request.since),
        until: given(request.until),
        caller: given(request.caller),
        digest: Some(request.sha256).filter(|digest| !digest.is_empty()),
    };
    let page = observer.list(input).await?;
    Ok(proto::ListEntriesResponse {
        entries: page.entries.into_iter().map(log_entry).collect(),
        next_index: page.next,
        unknown_callers: page.unknown_callers,
    })
}

fn log_entry(listed: Listed) -> proto::LogEntry {
    let entry = listed.entry;
    proto::LogEntry {
        index: listed.index,
        kind: entry.kind.to_string(),
        time: entry.time.to_string(),
        key_id: listed.key_id.to_string(),
        sha256: entry.digest.0.into(),
        signature: entry.signature.0.into(),
        caller: listed.caller,
    }
}

/// Empty for `None`, as proto3 has it.
fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}
