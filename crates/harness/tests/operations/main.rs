//! What an operator relies on: callers, custody, limits, settings, backups and restores.

mod alerts;
mod backup;
mod calls;
mod check;
mod clock;
mod compression;
mod connections;
mod database_faults;
mod disk_full;
mod monitoring;
mod overload;
mod paths;
mod permissions;
mod public_reads;
mod registry;
mod reload;
mod replicas;
mod restore;
mod runbooks;
mod sealing;
mod secrecy;
mod settings;
mod store_loss;
mod tampering;
mod token;
mod transport;
