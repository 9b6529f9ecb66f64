//! The public site: the key document, the log, and the page for people.

mod content;
mod page;
mod routes;
mod vouchers;

pub use routes::routes;
