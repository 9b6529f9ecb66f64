//! The Rust libraries, for the Python package. Nothing here is public: `pith_signer/_native.pyi` says
//! what the package itself may call. Results go back as JSON.

mod checker;
mod documents;
mod inputs;
mod logs;
mod site;
mod stop;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        checker::Checker,
        documents::{canonical, identify},
        logs::{audit, compare},
        site::{Site, follows, save},
        stop::Stopped,
    };
}
