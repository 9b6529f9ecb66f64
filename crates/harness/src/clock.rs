//! A wall clock that can be stepped under running programs, which have `clock.c` preloaded. Their
//! monotonic clocks stay true, as they do when a real clock is set.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    sync::{Arc, Once},
};

use crate::Sandbox;

/// Its clones are the same clock.
#[derive(Clone)]
pub struct Clock {
    sandbox: Arc<Sandbox>,
    compiled: Arc<Once>,
}

impl Clock {
    /// It starts out right.
    pub fn new() -> Self {
        let clock = Self {
            sandbox: Arc::default(),
            compiled: Arc::new(Once::new()),
        };
        clock.set_ahead(0);
        clock
    }

    /// Puts it this many seconds ahead of the true time, or behind if they are negative.
    pub fn set_ahead(&self, seconds: i64) {
        let next = self.sandbox.path("next");
        symlink(seconds.to_string(), &next).unwrap();
        fs::rename(next, self.sandbox.path("offset")).unwrap();
    }

    /// The variables that make a program read this clock.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        self.compiled.call_once(|| self.compile());
        let path = |name| self.sandbox.path(name).display().to_string();
        vec![
            ("LD_PRELOAD", path("clock.so")),
            ("CLOCK_OFFSET_LINK", path("offset")),
        ]
    }

    fn compile(&self) {
        self.sandbox.write("clock.c", include_str!("clock.c"));
        let line = "cc -shared -fPIC -Wall -o clock.so clock.c";
        self.sandbox.run(line).ok();
        // PostgreSQL may run as another user.
        for name in ["", "clock.so"] {
            fs::set_permissions(self.sandbox.path(name), Permissions::from_mode(0o755)).unwrap();
        }
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::new()
    }
}
