//! The view from outside: the documented formats, HTTP, and clients that share no code with ours.

mod auditor;
mod browser;
mod builder;
mod checker;
mod go_client;
mod grpcurl;
mod lookup;
mod page;
mod python_builder;
mod registry;
mod routes;
mod rules;
mod shared;
mod stored;
mod vectors;
