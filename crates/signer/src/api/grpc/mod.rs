//! The gRPC API.

mod admin;
mod handler;
mod message;
mod routes;
mod signer;
mod status;

pub use message::admit;
pub use routes::routes;
pub use status::status;
