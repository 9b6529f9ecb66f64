//! The public site as people host it, behind a real nginx. An honest registry is never accused
//! there, and a dishonest one still is.

mod busy_cluster;
mod grpc;
mod misbehaviour;
mod registry;
mod sites;
mod tally;
