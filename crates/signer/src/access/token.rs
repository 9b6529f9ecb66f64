//! One of a caller's bearer tokens.

use std::{
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::SystemTime,
};

use pith_signer_core::time::Time;

use crate::settings;

/// A token counts as still in use for this many seconds after a call.
const IN_USE_FOR: u64 = 86_400;

pub struct Token {
    pub settings: settings::Token,
    /// In seconds, and only if it expires.
    last_used: AtomicU64,
}

impl Token {
    pub fn new(settings: settings::Token) -> Self {
        Self {
            settings,
            last_used: AtomicU64::new(0),
        }
    }

    /// When it expired, if it has.
    pub fn expired_at(&self) -> Option<Time> {
        self.settings.expires.filter(|&expires| expires <= now())
    }

    pub fn note_use(&self) {
        if self.settings.expires.is_some() {
            self.last_used.store(now().seconds(), Relaxed);
        }
    }

    pub fn is_in_use(&self) -> bool {
        let is_recent = now().seconds() < self.last_used.load(Relaxed) + IN_USE_FOR;
        is_recent && self.expired_at().is_none()
    }
}

fn now() -> Time {
    Time::of(SystemTime::now())
}
