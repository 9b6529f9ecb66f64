//! The gRPC API.

mod admin;
mod direct;
mod handler;
mod message;
mod routes;
mod signer;
mod status;

pub use message::admit;
pub use routes::Router;
pub use status::status;
