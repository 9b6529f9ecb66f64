//! The JSON API. `proto/openapi.yaml` describes it.

mod body;
mod call;
mod items;
mod problem;
mod route;

pub use body::discard;
pub use call::admit;
pub use route::PATHS;
