//! The daemon's listeners and protocols. They translate to and from the service, and decide nothing.

mod arrival;
pub mod connection;
mod grpc;
pub mod http;
mod json;
pub mod listener;
pub mod metrics;
pub mod site;
