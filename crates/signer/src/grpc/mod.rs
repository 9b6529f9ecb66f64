//! The gRPC API, on the daemon's own socket and over TCP.

mod admin;
mod allowance;
mod callers;
mod coalesce;
mod gate;
mod refusals;
mod server;
mod signer;
mod status;

use std::sync::Arc;

use callers::Caller;
pub use callers::Callers;
use pith_signer_core::time::Time;
use refusals::Refusals;
pub use server::Server;
use tonic::{Request, Response, Status};

use crate::{
    authority::Authority,
    metrics::Metrics,
    refusal::{Reason, Refusal},
};

struct Service {
    authority: Arc<Authority>,
    metrics: Arc<Metrics>,
    refusals: Arc<Refusals>,
}

impl Service {
    fn answer<T>(
        &self,
        caller: &Caller,
        rpc: &str,
        result: Result<T, Refusal>,
    ) -> Result<Response<T>, Status> {
        result
            .map(Response::new)
            .inspect_err(|refusal| {
                self.refusals
                    .record(&caller.requester.name, rpc, &[refusal])
            })
            .map_err(Status::from)
    }
}

fn caller_of<T>(request: &Request<T>) -> Arc<Caller> {
    request
        .extensions()
        .get()
        .cloned()
        .expect("the gate names the caller of every request")
}

/// A string field, which proto3 leaves empty when it is not set.
fn given(field: String) -> Option<String> {
    (!field.is_empty()).then_some(field)
}

fn time_field(name: &str, field: &str) -> Result<Option<Time>, Refusal> {
    (!field.is_empty())
        .then(|| field.parse())
        .transpose()
        .map_err(|error| Reason::InvalidRequest.because(format_args!("{name}: {error}")))
}
