//! The operators' service.

use std::{sync::Arc, time::Duration};

use pith_signer_core::{digest::Digest, public_key::Signature};
use pith_signer_proto::{self as proto, admin_service_server::AdminService, rotate_key_request};
use tonic::{Request, Response, Status};

use super::{Service, caller_of, given, time_field};
use crate::{
    authority::{
        changes::{Revoke, Rotate},
        listing::{Filter, Listed},
        rollover::When,
    },
    refusal::{Reason, Refusal, refuse},
    settings::Permission,
};

type Answer<T> = Result<Response<T>, Status>;

impl Service {
    /// The only way into an operator's call. `work` is given the caller's name.
    async fn admin<Q, T>(
        &self,
        rpc: &str,
        request: Request<Q>,
        work: impl AsyncFnOnce(Q, Arc<str>) -> Result<T, Refusal>,
    ) -> Answer<T> {
        let caller = caller_of(&request);
        let result = match caller.require(Permission::Admin) {
            Ok(()) => work(request.into_inner(), caller.requester.name.clone()).await,
            Err(refusal) => Err(refusal),
        };
        self.answer(&caller, rpc, result)
    }
}

/// Empty for `None`, as proto3 has it.
fn text(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

#[tonic::async_trait]
impl AdminService for Service {
    async fn get_status(
        &self,
        request: Request<proto::GetStatusRequest>,
    ) -> Answer<proto::GetStatusResponse> {
        self.admin("GetStatus", request, async |_, _| {
            let (snapshot, health) = (
                self.authority.board.snapshot(),
                self.authority.board.health(),
            );
            let (history, active) = (&snapshot.epoch.history, snapshot.epoch.history.active());
            Ok(proto::GetStatusResponse {
                origin: history.origin().to_string(),
                ready: health.blocker.is_none(),
                problems: health
                    .blocker
                    .into_iter()
                    .map(|refusal| refusal.message)
                    .chain(health.warnings)
                    .collect(),
                active_key_id: active.id.to_string(),
                active_fingerprint: active.fingerprint().to_string(),
                next_key_id: text(history.next().map(|next| &next.id)),
                rotates_at: text(active.rotates_at),
                log_size: snapshot.head.size,
                log_root: snapshot.head.root.0.into(),
                next_sequence: history.next_sequence(),
                pin: history.pin().to_string(),
            })
        })
        .await
    }

    async fn rotate_key(
        &self,
        request: Request<proto::RotateKeyRequest>,
    ) -> Answer<proto::RotateKeyResponse> {
        self.admin("RotateKey", request, async |request, caller| {
            let when = match request.when {
                Some(rotate_key_request::When::At(at)) => time_field("at", &at)?.map(When::At),
                Some(rotate_key_request::When::InSeconds(seconds)) => {
                    Some(When::In(Duration::from_secs(seconds)))
                }
                Some(rotate_key_request::When::Now(now)) => now.then_some(When::Now),
                None => None,
            };
            let Some(when) = when else {
                refuse!(InvalidRequest, "set at, in_seconds or now")
            };
            let (rotate, policy) = (
                Rotate {
                    when,
                    force: request.force,
                    dry_run: request.dry_run,
                },
                self.authority.policy,
            );
            let rotated = self
                .authority
                .change(request.expected_sequence, move |draft| {
                    draft.rotate(policy, rotate, &caller)
                })
                .await?;
            Ok(proto::RotateKeyResponse {
                key_id: rotated.key.id.to_string(),
                fingerprint: rotated.key.fingerprint().to_string(),
                next_key_id: rotated.next_id.to_string(),
                next_fingerprint: text(rotated.done.map(|(fingerprint, _)| fingerprint)),
                rotates_at: rotated.rotates_at.to_string(),
                pin: text(rotated.done.map(|(_, pin)| pin)),
            })
        })
        .await
    }

    async fn cancel_rollover(
        &self,
        request: Request<proto::CancelRolloverRequest>,
    ) -> Answer<proto::CancelRolloverResponse> {
        self.admin("CancelRollover", request, async |request, caller| {
            let (cancelled, pin) = self
                .authority
                .change(request.expected_sequence, move |draft| {
                    draft.call_off(&caller)
                })
                .await?;
            Ok(proto::CancelRolloverResponse {
                cancelled_key_id: cancelled.to_string(),
                pin: pin.to_string(),
            })
        })
        .await
    }

    async fn revoke_key(
        &self,
        request: Request<proto::RevokeKeyRequest>,
    ) -> Answer<proto::RevokeKeyResponse> {
        self.admin("RevokeKey", request, async |request, caller| {
            let since = time_field("since", &request.since)?;
            let revoke = Revoke {
                key: request.key_id,
                reason: request.reason,
                since,
                dry_run: request.dry_run,
            };
            let revoked = self
                .authority
                .change(request.expected_sequence, move |draft| {
                    draft.revoke(revoke, &caller)
                })
                .await?;
            Ok(proto::RevokeKeyResponse {
                cutoff_size: revoked.cutoff_size,
                kept: revoked.kept,
                lost: revoked.lost,
                never_adopted: revoked.never_adopted,
                new_key_id: text(revoked.new_key),
                cancelled_key_id: text(revoked.cancelled),
                pin: text(revoked.pin),
            })
        })
        .await
    }

    async fn adopt_signatures(
        &self,
        request: Request<proto::AdoptSignaturesRequest>,
    ) -> Answer<proto::AdoptSignaturesResponse> {
        self.admin("AdoptSignatures", request, async |request, caller| {
            let parse = |earlier: &proto::EarlierSignature| {
                let digest = Digest::from_slice(&earlier.sha256)
                    .map_err(|error| Reason::InvalidDigest.because(error))?;
                Ok((
                    digest,
                    Signature::from_slice(&earlier.signature)
                        .map_err(|_| Reason::BadSignature.because("a signature is 64 raw bytes"))?,
                ))
            };
            let signatures = request
                .signatures
                .iter()
                .map(parse)
                .collect::<Result<_, Refusal>>()?;
            let adopted = self.authority.adopt(caller.clone(), signatures).await?;
            tracing::info!(caller = &*caller, adopted, "adopted signatures");
            Ok(proto::AdoptSignaturesResponse {
                adopted,
                already_logged: request.signatures.len() as u64 - adopted,
            })
        })
        .await
    }

    async fn list_entries(
        &self,
        request: Request<proto::ListEntriesRequest>,
    ) -> Answer<proto::ListEntriesResponse> {
        self.admin("ListEntries", request, async |request, _| {
            let (since, until) = (
                time_field("since", &request.since)?,
                time_field("until", &request.until)?,
            );
            let filter = Filter {
                start: request.start_index,
                key: given(request.key_id),
                since,
                until,
                caller: given(request.caller),
            };
            let (listed, next_index) = self
                .authority
                .blocking(move |authority| authority.list(&filter))
                .await?;
            let entry = |Listed {
                             index,
                             entry,
                             key_id,
                             caller,
                         }| proto::LogEntry {
                index,
                kind: entry.kind.to_string(),
                time: entry.time.to_string(),
                key_id: key_id.to_string(),
                sha256: entry.digest.0.into(),
                signature: entry.signature.0.into(),
                caller,
            };
            Ok(proto::ListEntriesResponse {
                entries: listed.into_iter().map(entry).collect(),
                next_index,
            })
        })
        .await
    }
}
