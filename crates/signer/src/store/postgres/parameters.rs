//! What each of libpq's connection parameters means here. One that would make the connection safer,
//! and is not implemented, is refused.

use std::{
    hash::{BuildHasher, RandomState},
    net::IpAddr,
    str::FromStr,
    time::Duration,
};

use tokio_postgres::{
    Config,
    config::{ChannelBinding, SslNegotiation},
};

use super::{
    address::Address,
    connection_string,
    encryption::{Mode, TlsParameters},
    error::ServerError,
};

const DEFAULT_PORT: u16 = 5432;
/// Where Debian's and Red Hat's builds put it. Anyone can make a socket in upstream's `/tmp`.
const DEFAULT_SOCKET_FOLDER: &str = "/var/run/postgresql";

type Result<T> = std::result::Result<T, ServerError>;

#[derive(Default)]
pub struct Parameters {
    /// With no host, no password, and none of what the daemon decides itself.
    pub config: Config,
    pub tls: TlsParameters,
    starts_at_random: bool,
    names: Vec<String>,
    ips: Vec<Option<IpAddr>>,
    /// A list for each time that ports were given.
    ports: Vec<Vec<u16>>,
}

struct Parameter<'a> {
    name: &'a str,
    value: &'a str,
}

impl Parameters {
    pub fn parse(text: &str) -> Result<Self> {
        let pairs = connection_string::split(text)?;
        // First, as a password with a space or an `&` in it spills into what follows.
        let is_password =
            |(name, value): &(String, String)| name == "password" && !value.is_empty();
        if pairs.iter().any(is_password) {
            return Err(ServerError::PasswordInUrl);
        }
        let mut parameters = Self::default();
        for (name, value) in &pairs {
            // An empty value is the default, as in libpq. A host with no port still takes its place.
            if !value.is_empty() || name == "port" {
                parameters.set(Parameter { name, value })?;
            }
        }
        Ok(parameters)
    }

    /// Hosts that are given twice add up. So do ports, if that makes one for each host.
    pub fn hosts(&self) -> Result<Vec<Address>> {
        let count = self.names.len().max(self.ips.len()).max(1);
        if ![0, count].contains(&self.names.len()) || ![0, count].contains(&self.ips.len()) {
            return Err(ServerError::Conflict("give one hostaddr for each host"));
        }
        let mut ports = self.ports.concat();
        if ports.len() != count {
            ports = self.ports.last().cloned().unwrap_or(vec![DEFAULT_PORT]);
        }
        if ![1, count].contains(&ports.len()) {
            return Err(ServerError::Conflict("give one port, or one for each host"));
        }
        let address = |(number, &port): (usize, &u16)| {
            let ip = self.ips.get(number).copied().flatten();
            let name = self.names.get(number).filter(|name| !name.is_empty());
            let name = name.cloned().or(ip.map(|ip| ip.to_string()));
            let name = name.unwrap_or(DEFAULT_SOCKET_FOLDER.into());
            Address { name, ip, port }
        };
        let ports = ports.iter().cycle().take(count);
        let mut hosts: Vec<_> = ports.enumerate().map(address).collect();
        if self.starts_at_random {
            hosts.rotate_left(RandomState::new().hash_one(()) as usize % count);
        }
        Ok(hosts)
    }

    fn set(&mut self, parameter: Parameter) -> Result<()> {
        let Parameter { name, value } = parameter;
        match name {
            "host" => self.names.extend(value.split(',').map(str::to_owned)),
            "hostaddr" => self.ips.extend(parameter.list("IP addresses")?),
            "port" => {
                let ports = parameter.list("numbers up to 65535")?.into_iter();
                let ports = ports.map(|port| port.unwrap_or(DEFAULT_PORT));
                self.ports.push(ports.collect());
            }
            "user" => _ = self.config.user(value),
            "dbname" => _ = self.config.dbname(value),
            "options" => _ = self.config.options(value),
            "load_balance_hosts" => match value {
                "disable" | "random" => self.starts_at_random = value == "random",
                _ => return Err(parameter.must_be("disable or random")),
            },
            _ if name.starts_with("keepalives") || name == "tcp_user_timeout" => {
                self.set_tcp(parameter)?;
            }
            _ if name.contains("ssl") || name == "channel_binding" => self.set_tls(parameter)?,
            _ => parameter.check_without_effect()?,
        }
        Ok(())
    }

    fn set_tcp(&mut self, parameter: Parameter) -> Result<()> {
        let number: Result<i32> = parameter.parse(parameter.value, "a number");
        let config = &mut self.config;
        let set: fn(&mut Config, u32) -> &mut Config = match parameter.name {
            "keepalives" => {
                config.keepalives(number? != 0);
                return Ok(());
            }
            "keepalives_idle" => |config, time| config.keepalives_idle(seconds(time)),
            "keepalives_interval" => |config, time| config.keepalives_interval(seconds(time)),
            "keepalives_count" | "keepalives_retries" => Config::keepalives_retries,
            "tcp_user_timeout" => |config, time| config.tcp_user_timeout(seconds(time) / 1000),
            _ => return Err(parameter.unknown()),
        };
        // Any other number leaves the system's default.
        if let Ok(positive @ 1..) = u32::try_from(number?) {
            set(config, positive);
        }
        Ok(())
    }

    fn set_tls(&mut self, parameter: Parameter) -> Result<()> {
        let tls = &mut self.tls;
        match (parameter.name, parameter.value) {
            ("sslmode", "disable") => tls.mode = Mode::Disable,
            ("sslmode", "allow" | "prefer") | ("requiressl", "0") => tls.mode = Mode::WhereNeeded,
            ("sslmode", "verify-ca") => tls.mode = Mode::VerifyCa,
            ("sslmode", "require" | "verify-full") | ("ssl", "true") | ("requiressl", "1") => {
                tls.mode = Mode::VerifyFull;
            }
            ("sslmode", _) => {
                let modes = "disable, allow, prefer, require, verify-ca or verify-full";
                return Err(parameter.must_be(modes));
            }
            ("ssl" | "requiressl", _) => return Err(parameter.unsupported("use sslmode")),
            ("sslrootcert", value) => tls.root_certificate = Some(value.into()),
            ("sslcert", value) => tls.certificate = Some(value.into()),
            ("sslkey", value) => tls.key = Some(value.into()),
            ("sslsni", value @ ("0" | "1")) => tls.omits_server_name = value == "0",
            ("sslsni", _) => return Err(parameter.must_be("0 or 1")),
            ("ssl_min_protocol_version", "TLSv1" | "TLSv1.1" | "TLSv1.2") => tls.needs_1_3 = false,
            ("ssl_min_protocol_version", "TLSv1.3") => tls.needs_1_3 = true,
            ("ssl_min_protocol_version", _) => return Err(parameter.must_be("TLSv1 to TLSv1.3")),
            ("sslnegotiation", "postgres") => self.set_negotiation(SslNegotiation::Postgres),
            ("sslnegotiation", "direct") => self.set_negotiation(SslNegotiation::Direct),
            ("sslnegotiation", _) => return Err(parameter.must_be("postgres or direct")),
            ("channel_binding", value) => {
                self.config.channel_binding(match value {
                    "disable" => ChannelBinding::Disable,
                    "prefer" => ChannelBinding::Prefer,
                    "require" => ChannelBinding::Require,
                    _ => return Err(parameter.must_be("disable, prefer or require")),
                });
            }
            _ => parameter.check_without_effect()?,
        }
        Ok(())
    }

    fn set_negotiation(&mut self, negotiation: SslNegotiation) {
        self.config.ssl_negotiation(negotiation);
        self.tls.is_direct = negotiation == SslNegotiation::Direct;
    }
}

impl Parameter<'_> {
    /// Passes what the daemon decides itself, and what asks for nothing. Refuses the rest.
    fn check_without_effect(&self) -> Result<()> {
        let remedy = match (self.name, self.value) {
            ("application_name" | "fallback_application_name" | "client_encoding", _)
            | ("connect_timeout" | "sslcompression", _)
            | ("krbsrvname" | "gsslib" | "gssdelegation" | "max_protocol_version", _)
            | ("target_session_attrs", "any" | "read-write" | "primary")
            | ("target_session_attrs", "read-only" | "standby" | "prefer-standby")
            | ("gssencmode", "disable" | "prefer")
            | ("sslcertmode", "allow")
            | ("ssl_max_protocol_version", "TLSv1.3")
            | ("min_protocol_version", "3.0") => return Ok(()),
            ("target_session_attrs", _) => return Err(self.must_be("primary or read-write")),
            ("gssencmode", _) => return Err(self.must_be("disable or prefer; TLS encrypts")),
            ("sslcertmode", _) => return Err(self.must_be("allow; sslcert decides")),
            ("ssl_max_protocol_version", _) => return Err(self.must_be("TLSv1.3")),
            ("min_protocol_version", _) => return Err(self.must_be("3.0")),
            ("passfile", _) => "put the password alone in a file that postgres.password_file names",
            ("service", _) => "write the service's parameters in the URL",
            ("sslpassword", _) => "decrypt the key, into a file that only the daemon can read",
            ("sslcrl" | "sslcrldir", _) => "take it out, and use short-lived certificates",
            ("require_auth", _) => "use channel_binding=require, which allows only SCRAM",
            ("requirepeer", _) => "keep the socket in a folder that only the server can write",
            ("scram_client_key" | "scram_server_key", _) => "use postgres.password_file",
            ("replication" | "sslkeylogfile", _) => "take it out",
            _ if self.name.starts_with("oauth_") => "use a password or a client certificate",
            _ => return Err(self.unknown()),
        };
        Err(self.unsupported(remedy))
    }

    /// `None` for an item that is empty.
    fn list<T: FromStr>(&self, expected: &'static str) -> Result<Vec<Option<T>>> {
        let item = |text: &str| match text {
            "" => Ok(None),
            _ => self.parse(text, expected).map(Some),
        };
        self.value.split(',').map(item).collect()
    }

    fn parse<T: FromStr>(&self, text: &str, expected: &'static str) -> Result<T> {
        text.trim().parse().map_err(|_| self.must_be(expected))
    }

    fn must_be(&self, expected: &'static str) -> ServerError {
        let name = self.name.into();
        ServerError::Value { name, expected }
    }

    fn unsupported(&self, remedy: &'static str) -> ServerError {
        let name = self.name.into();
        ServerError::Unsupported { name, remedy }
    }

    fn unknown(&self) -> ServerError {
        ServerError::Unknown(self.name.into())
    }
}

fn seconds(number: u32) -> Duration {
    Duration::from_secs(number.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(text: &str) -> String {
        let hosts = Parameters::parse(text).unwrap().hosts().unwrap();
        let hosts: Vec<_> = hosts.iter().map(Address::to_string).collect();
        hosts.join(", ")
    }

    #[test]
    fn hosts_and_ports_are_read_from_either_form() {
        for (text, expected) in [
            ("postgresql:///signer", "/var/run/postgresql port 5432"),
            ("postgresql://:5433/signer", "/var/run/postgresql port 5433"),
            ("dbname=signer", "/var/run/postgresql port 5432"),
            ("postgres://%2Frun%2Fdb/signer", "/run/db port 5432"),
            ("postgresql:///signer?host=/run/db&port=1", "/run/db port 1"),
            ("postgresql://a/signer?port=1", "a port 1"),
            ("postgresql://a:2,b/signer?port=1", "a port 1, b port 1"),
            (
                "postgresql://a:1,[::1],[::2]:2",
                "a port 1, ::1 port 5432, ::2 port 2",
            ),
            ("postgresql://?host=a,b&port=1,2", "a port 1, b port 2"),
            (
                "postgresql://a/signer?host=b&port=1",
                "a port 5432, b port 1",
            ),
            ("postgresql://a/signer?user=me@b", "a port 5432"),
            (" host = 'a,b'  port=1 ", "a port 1, b port 1"),
            ("hostaddr=::1", "::1 port 5432"),
        ] {
            assert_eq!(hosts(text), expected, "{text}");
        }
    }

    #[test]
    fn values_are_unquoted_and_decoded() {
        for text in [
            r"user='o\'brien' dbname=a\ b options='-c search_path=x'",
            "postgresql://o'brien:@host/a%20b?options=-c%20search_path%3Dx",
        ] {
            let config = Parameters::parse(text).unwrap().config;
            assert_eq!(config.get_user(), Some("o'brien"));
            assert_eq!(config.get_dbname(), Some("a b"));
            assert_eq!(config.get_options(), Some("-c search_path=x"));
        }
    }

    #[test]
    fn what_the_driver_took_in_the_first_release_means_the_same() {
        let text = "postgresql://me@/db?keepalives=0&keepalives_idle=5&keepalives_interval=6\
                    &keepalives_retries=7&tcp_user_timeout=800&channel_binding=require\
                    &sslnegotiation=direct&options=-cx%3Dy";
        let config = Parameters::parse(text).unwrap().config;
        assert_eq!(config, text.parse().unwrap());
    }
}
