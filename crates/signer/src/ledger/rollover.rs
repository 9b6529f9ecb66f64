//! When a rollover may be, and when one is scheduled unasked.

use std::time::Duration;

use pith_signer_core::{
    history::History,
    time::{Time, describe},
};

use super::error::ChangeError;
use crate::settings::Settings;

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

#[derive(Debug, thiserror::Error)]
pub enum PolicyError {
    #[error("min_lead is at least {}, twice the key document's cache lifetime", describe(*least))]
    MinLead { least: Duration },
    #[error("publish_ahead needs rotate_every")]
    NoPeriod,
    #[error(
        "publish_ahead ({}) must be at least min_lead ({}) and less than rotate_every ({})",
        describe(periodic.publish_ahead),
        describe(*min_lead),
        describe(periodic.every)
    )]
    PublishAhead {
        periodic: Periodic,
        min_lead: Duration,
    },
}

impl Policy {
    /// A trial has no minimum lead, so its key document is not cached.
    pub fn new(settings: &Settings, trial: bool) -> Result<Self, PolicyError> {
        let unless_trial = |duration| if trial { Duration::ZERO } else { duration };
        let cache_lifetime = unless_trial(CACHE_LIFETIME);
        let min_lead = settings.min_lead.unwrap_or(unless_trial(DEFAULT_MIN_LEAD));
        let least = 2 * cache_lifetime;
        if min_lead < least {
            return Err(PolicyError::MinLead { least });
        }
        Ok(Self {
            min_lead,
            cache_lifetime,
            periodic: Periodic::new(settings, min_lead)?,
        })
    }

    /// The `rotates_at` of an operator's rollover.
    pub fn rotates_at(&self, when: When, force: bool, now: Time) -> Result<Time, ChangeError> {
        let at = match when {
            When::Now => return Ok(now.next()),
            When::At(at) => at,
            When::In(lead) => now.plus(lead),
        };
        let earliest = now.plus(self.min_lead).max(now.next());
        if at <= now {
            return Err(ChangeError::NotInFuture { at, earliest });
        }
        if at < earliest && !force {
            return Err(ChangeError::LeadTooShort {
                at,
                earliest,
                min_lead: self.min_lead,
            });
        }
        if at == Time::MAX {
            return Err(ChangeError::TooFar);
        }
        Ok(at)
    }

    /// The `rotates_at` of a periodic rollover, if one is to be scheduled now. A period counts from
    /// when the key did take over, so downtime leads to one rollover and not to a run of them.
    pub fn periodic_rotates_at(&self, history: &History, now: Time) -> Option<Time> {
        if history.next().is_some() {
            return None;
        }
        let periodic = self.periodic?;
        let period_ends = history.active().took_over_at?.plus(periodic.every);
        let with_full_lead = now.plus(periodic.publish_ahead).max(now.next());
        (with_full_lead >= period_ends).then_some(with_full_lead)
    }

    /// The key document's `max-age`, which never reaches past `rotates_at`.
    pub fn max_age(&self, history: &History, now: Time) -> Duration {
        match history.active().rotates_at {
            Some(rotates_at) => rotates_at.since(now).min(self.cache_lifetime),
            None => self.cache_lifetime,
        }
    }
}

impl Periodic {
    fn new(settings: &Settings, min_lead: Duration) -> Result<Option<Self>, PolicyError> {
        let Some(every) = settings.rotate_every else {
            return match settings.publish_ahead {
                Some(_) => Err(PolicyError::NoPeriod),
                None => Ok(None),
            };
        };
        let by_default = DEFAULT_PUBLISH_AHEAD.min(every / 2).max(min_lead);
        let periodic = Self {
            every,
            publish_ahead: settings.publish_ahead.unwrap_or(by_default),
        };
        if !(min_lead..every).contains(&periodic.publish_ahead) {
            return Err(PolicyError::PublishAhead { periodic, min_lead });
        }
        Ok(Some(periodic))
    }
}
