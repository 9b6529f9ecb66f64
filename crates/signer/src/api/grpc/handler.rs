//! What the handlers of both gRPC services share: the caller coming in, and the answer going out.

use std::sync::Arc;

use tonic::{Request, Response, Status};

use super::status::status;
use crate::{
    access::Caller,
    service::{Refusal, Service},
};

pub type Answer<T> = Result<Response<T>, Status>;

pub struct Handler(pub Arc<Service>);

impl Handler {
    pub fn answer<T>(&self, caller: &Caller, rpc: &str, result: Result<T, Refusal>) -> Answer<T> {
        result.map(Response::new).map_err(|refusal| {
            self.0.refusals.record(&caller.name, rpc, &[&refusal]);
            status(refusal)
        })
    }
}

pub fn caller_of<T>(request: &Request<T>) -> Arc<Caller> {
    let caller = request.extensions().get().cloned();
    caller.expect("the gate names the caller of every request")
}

/// A string field, which proto3 leaves empty when it is not set.
pub fn given(field: String) -> Option<String> {
    (!field.is_empty()).then_some(field)
}
