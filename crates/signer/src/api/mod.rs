//! The daemon's listeners and protocols. They translate to and from the service, and decide nothing.

pub mod grpc;
pub mod http;
pub mod listener;
pub mod metrics;
pub mod site;
