//! A published log: its site, an audit of it, and a mirror.

pub mod audit;
pub mod mirror;
pub mod site;
