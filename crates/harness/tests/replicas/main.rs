//! Several daemons on one PostgreSQL database.

mod agreement;
mod connection;
mod copies;
mod credentials;
mod destruction;
mod failover;
mod freshness;
mod pooling;
mod promotion;
mod publication;
mod registry;
mod rollback;
mod round_trips;
mod stalls;
mod urls;
