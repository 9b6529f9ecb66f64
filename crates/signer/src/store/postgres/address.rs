//! Where one PostgreSQL server, or a pooler, listens.

use std::{fmt, net::IpAddr};

use pith_signer_core::host::is_loopback;

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    /// A host's name, or the folder of a Unix socket.
    pub name: String,
    /// `None` until the name is resolved.
    pub ip: Option<IpAddr>,
    pub port: u16,
}

impl Address {
    pub fn is_socket(&self) -> bool {
        self.ip.is_none() && self.name.starts_with('/')
    }

    /// Whether it is `host`, or an address that the name of `host` resolved to.
    pub fn is_of(&self, host: &Self) -> bool {
        self.name == host.name && self.port == host.port
    }

    pub fn is_local(&self) -> bool {
        let name_is_local = self.name.starts_with('/') || is_loopback(&self.name);
        name_is_local && self.ip.is_none_or(|ip| ip.is_loopback())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.name, self.port)
    }
}
