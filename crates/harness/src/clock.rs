//! A wall clock that can be stepped under running programs, through libfaketime. Their monotonic
//! clocks stay true, as they do when a real clock is set.

use std::{
    env::consts::ARCH,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
    sync::Arc,
};

use crate::Sandbox;

/// Its clones are the same clock.
#[derive(Clone)]
pub struct Clock(Arc<Sandbox>);

impl Clock {
    /// It starts out right.
    pub fn new() -> Self {
        let clock = Self(Arc::default());
        // PostgreSQL may run as another user.
        fs::set_permissions(clock.0.path(""), Permissions::from_mode(0o755)).unwrap();
        clock.set_ahead(0);
        clock
    }

    /// Puts it this many seconds ahead of the true time, or behind if they are negative.
    pub fn set_ahead(&self, seconds: i64) {
        self.0.write("next", format!("{seconds:+}\n"));
        fs::set_permissions(self.0.path("next"), Permissions::from_mode(0o644)).unwrap();
        fs::rename(self.0.path("next"), self.0.path("offset")).unwrap();
    }

    /// The variables that make a program read this clock.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let library = format!("/usr/lib/{ARCH}-linux-gnu/faketime/libfaketimeMT.so.1");
        assert!(
            Path::new(&library).exists(),
            "libfaketime is not installed; run scripts/test"
        );
        let offset = self.0.path("offset").display().to_string();
        vec![
            ("LD_PRELOAD", library),
            ("FAKETIME_TIMESTAMP_FILE", offset),
            ("FAKETIME_NO_CACHE", "1".into()),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
            ("FAKETIME_DISABLE_SHM", "1".into()),
            ("NO_FAKE_STAT", "1".into()),
        ]
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::new()
    }
}
