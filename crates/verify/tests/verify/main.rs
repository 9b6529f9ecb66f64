//! The verdict through the supported API, with the reason for each. `conformance/` has the outcome
//! of every rule, and `pith-signer-audit` tests the rules that need a log.

mod checking;
mod cutoffs;
mod documents;
mod forks;
mod logging;
