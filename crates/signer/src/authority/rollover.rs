//! When a rollover may be, and when one is scheduled unasked.

use std::time::Duration;

use pith_signer_core::{
    history::History,
    time::{Time, describe},
};

use crate::{
    refusal::{Refusal, refuse},
    settings::Settings,
};

const CACHE_LIFETIME: Duration = Duration::from_secs(300);
const DEFAULT_MIN_LEAD: Duration = Duration::from_secs(3600);
const DEFAULT_PUBLISH_AHEAD: Duration = Duration::from_secs(7 * 86_400);

#[derive(Clone, Copy, Debug)]
pub struct Policy {
    pub min_lead: Duration,
    /// How long a reader may keep the key document.
    pub cache_lifetime: Duration,
    pub periodic: Option<Periodic>,
}

#[derive(Clone, Copy, Debug)]
pub struct Periodic {
    pub every: Duration,
    pub publish_ahead: Duration,
}

#[derive(Clone, Copy, Debug)]
pub enum When {
    At(Time),
    In(Duration),
    Now,
}

impl Policy {
    /// A trial has no minimum lead, so its key document is not cached.
    pub fn new(settings: &Settings, trial: bool) -> Result<Self, String> {
        let (default_lead, cache_lifetime) = if trial {
            Default::default()
        } else {
            (DEFAULT_MIN_LEAD, CACHE_LIFETIME)
        };
        let min_lead = settings.min_lead.unwrap_or(default_lead);
        if min_lead < 2 * cache_lifetime {
            return Err(format!(
                "min_lead is at least {}, twice the key document's cache lifetime",
                describe(2 * cache_lifetime)
            ));
        }
        let periodic = settings.rotate_every.map(|every| {
            let publish_ahead = settings
                .publish_ahead
                .unwrap_or(DEFAULT_PUBLISH_AHEAD.min(every / 2).max(min_lead));
            Periodic {
                every,
                publish_ahead,
            }
        });
        match periodic {
            None if settings.publish_ahead.is_some() => {
                Err("publish_ahead needs rotate_every".into())
            }
            Some(Periodic {
                every,
                publish_ahead,
            }) if publish_ahead < min_lead || publish_ahead >= every => Err(format!(
                "publish_ahead ({}) must be at least min_lead ({}) and less than rotate_every ({})",
                describe(publish_ahead),
                describe(min_lead),
                describe(every)
            )),
            _ => Ok(Self {
                min_lead,
                cache_lifetime,
                periodic,
            }),
        }
    }

    /// The `rotates_at` of an operator's rollover.
    pub fn rotates_at(&self, when: When, force: bool, now: Time) -> Result<Time, Refusal> {
        let at = match when {
            When::Now => return Ok(now.next()),
            When::At(at) => at,
            When::In(lead) => now.plus(lead),
        };
        let earliest = now.plus(self.min_lead).max(now.next());
        if at <= now {
            refuse!(
                LeadTooShort,
                "{at} is not in the future; the earliest time allowed is {earliest}, or use --now"
            );
        } else if at < earliest && !force {
            refuse!(
                LeadTooShort,
                "{at} leaves auditors less than min_lead ({}) to see the next key; the earliest time allowed is {earliest}, or add --force",
                describe(self.min_lead)
            );
        } else if at == Time::MAX {
            refuse!(
                InvalidRequest,
                "that is too far in the future; choose a nearer time"
            );
        }
        Ok(at)
    }

    /// The `rotates_at` of a periodic rollover, if one is to be scheduled now. A period counts from
    /// when the key did take over, so downtime leads to one rollover and not to a run of them.
    pub fn periodic_rotates_at(&self, history: &History, now: Time) -> Option<Time> {
        let Periodic {
            every,
            publish_ahead,
        } = self.periodic.filter(|_| history.next().is_none())?;
        let with_full_lead = now.plus(publish_ahead).max(now.next());
        (with_full_lead >= history.active().took_over_at?.plus(every)).then_some(with_full_lead)
    }

    /// The key document's `max-age`, which never reaches past `rotates_at`.
    pub fn max_age(&self, history: &History, now: Time) -> Duration {
        history
            .active()
            .rotates_at
            .map_or(self.cache_lifetime, |at| {
                at.since(now).min(self.cache_lifetime)
            })
    }
}
