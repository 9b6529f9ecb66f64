//! What `signerctl token new` and the daemon's settings agree on about a caller.

use crate::{digest::Digest, text::is_plain_name};

/// The caller on the daemon's own socket.
pub const LOCAL: &str = "local";
/// The caller of what the daemon logs by itself.
pub const DAEMON: &str = "signerd";

pub fn check_name(name: &str) -> Result<(), &'static str> {
    if !is_plain_name(name) || !(1..=64).contains(&name.len()) {
        Err("a caller's name is 1 to 64 letters, digits and `-_.`")
    } else if [LOCAL, DAEMON].contains(&name) {
        Err("the names `local` and `signerd` are the daemon's own; choose another")
    } else {
        Ok(())
    }
}

/// A token has 256 random bits, so one plain hash protects it.
pub fn token_hash(token: &[u8]) -> Digest {
    Digest::of(token.trim_ascii())
}
