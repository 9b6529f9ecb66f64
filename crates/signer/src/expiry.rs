//! When each certificate and token ends, and when to start saying so.

use std::{fmt, time::Duration};

use pith_signer_certificates::Validity;
use pith_signer_core::time::{Time, describe};

use crate::settings::Token;

const WARN_AHEAD: Duration = Duration::from_secs(14 * 86_400);
/// Tools renew a short-lived certificate with a third or more of its life left.
const LAST_PART_OF_LIFE: u32 = 4;

#[derive(Clone, Debug, PartialEq)]
pub struct Expiry {
    pub credential: Credential,
    pub validity: Validity,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Credential {
    ServerCertificate,
    DatabaseCertificate,
    TokenOf(String),
}

impl Expiry {
    /// When the caller is first refused: at the end of its last token, or of one that it still uses.
    pub fn of_caller(name: &str, tokens: &[Token], in_use: &[Token]) -> Option<Self> {
        let end = |token: &Token| token.expires.unwrap_or(Time::MAX);
        let last = tokens.iter().map(end).max()?;
        let until = in_use.iter().map(end).fold(last, Time::min);
        (until < Time::MAX).then(|| Self {
            credential: Credential::TokenOf(name.into()),
            validity: Validity {
                from: Time::EPOCH,
                until,
            },
        })
    }

    pub fn is_valid_at(&self, now: Time) -> bool {
        (self.validity.from..self.validity.until).contains(&now)
    }

    /// Whether every call over the network fails because of it.
    pub fn stops_calls_at(&self, now: Time) -> bool {
        self.credential == Credential::ServerCertificate && !self.is_valid_at(now)
    }

    /// `None` while there is nothing to do.
    pub fn warning(&self, now: Time) -> Option<String> {
        let Validity { from, until } = self.validity;
        let left = until.since(now);
        let (subject, remedy) = match &self.credential {
            Credential::TokenOf(caller) => (
                format!("the token of the caller `{caller}`"),
                "add one from `signerctl token new` to its tokens, and have the caller use it",
            ),
            setting => (
                format!("the certificate in {setting}, or its issuer's,"),
                "renew it, and the daemon picks it up",
            ),
        };
        if now < from {
            Some(format!(
                "{subject} is not valid until {from}; check the clock"
            ))
        } else if now >= until {
            Some(format!("{subject} expired at {until}; {remedy}"))
        } else if left < WARN_AHEAD.min(until.since(from) / LAST_PART_OF_LIFE) {
            let left = describe(left);
            Some(format!("{subject} expires in {left}, at {until}; {remedy}"))
        } else {
            None
        }
    }
}

/// As a metric's label has it, so it never changes.
impl fmt::Display for Credential {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ServerCertificate => formatter.write_str("grpc.cert_file"),
            Self::DatabaseCertificate => formatter.write_str("postgres.sslcert"),
            Self::TokenOf(caller) => write!(formatter, "token:{caller}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use pith_signer_core::digest::Digest;

    use super::*;

    fn hour(number: u64) -> Time {
        Time::from_seconds(1_800_000_000 + number * 3600).unwrap()
    }

    #[test]
    fn a_certificate_warns_two_weeks_ahead_or_in_the_last_quarter_of_a_short_life() {
        for (life, first_warning) in [(90 * 24, 76 * 24), (24, 18)] {
            let expiry = Expiry {
                credential: Credential::ServerCertificate,
                validity: Validity {
                    from: hour(1),
                    until: hour(1 + life),
                },
            };
            let warning = |number| expiry.warning(hour(number)).unwrap_or_default();
            assert!(warning(0).contains("not valid until"));
            assert_eq!(warning(1 + first_warning), "");
            assert!(warning(2 + first_warning).contains("expires in"));
            assert!(warning(1 + life).contains("expired at"));
            let stops = [0, 1, life, 1 + life].map(|number| expiry.stops_calls_at(hour(number)));
            assert_eq!(stops, [true, false, false, true]);
        }
    }

    #[test]
    fn a_caller_lasts_as_long_as_its_last_token_unless_it_uses_an_earlier_one() {
        let [early, late, lasting] = [Some(hour(1)), Some(hour(2)), None].map(|expires| Token {
            hash: Digest::of("token"),
            expires,
        });
        let until = |tokens: &[Token], in_use: &[Token]| {
            Expiry::of_caller("builder", tokens, in_use).map(|expiry| expiry.validity.until)
        };
        assert_eq!(until(&[early, late], &[]), Some(hour(2)));
        assert_eq!(until(&[early, lasting], &[lasting]), None);
        assert_eq!(until(&[early, lasting], &[early]), Some(hour(1)));
        assert_eq!(until(&[], &[]), None);
    }
}
