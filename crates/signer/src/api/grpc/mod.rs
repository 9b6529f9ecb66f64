//! The gRPC API, on the daemon's own socket and over TCP.

mod admin;
mod coalesce;
mod gate;
mod handler;
mod message;
mod paced;
mod server;
mod signer;
mod status;

pub use server::Server;
