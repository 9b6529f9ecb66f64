//! What builders, operators and auditors do, through the built programs and the client library.

mod adoption;
mod audit;
mod bad_input;
mod bulk;
mod file_shapes;
mod forgery;
mod key_documents;
mod keys_example;
mod leak;
mod load;
mod paths;
mod proxies;
mod public_log;
mod python;
mod recovery;
mod registry;
mod restarts;
mod rollover;
mod runbooks;
mod saved_files;
mod shared;
mod signing;
mod static_server;
mod stores;
mod terminal;
mod verdict;
