//! Several daemons on one PostgreSQL database.

mod agreement;
mod connection;
mod copies;
mod destruction;
mod failover;
mod freshness;
mod registry;
mod rollback;
