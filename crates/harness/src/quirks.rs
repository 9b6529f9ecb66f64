//! Gives SoftHSM the quirks of real devices, through the module `quirks.c`.

use std::{fs, os::unix::fs::symlink};

use crate::{Sandbox, SoftHsm};

pub struct Quirks(Sandbox);

impl Quirks {
    /// The token's settings then name the module. It has no quirk yet.
    pub fn add_to(token: &mut SoftHsm, sandbox: &mut Sandbox) -> Self {
        let own = Sandbox::new();
        own.write("quirks.c", include_str!("quirks.c"));
        own.write("calls", "");
        own.run("cc -shared -fPIC -std=c11 -Wall -o quirks.so quirks.c")
            .ok();
        sandbox.set_env("TOKEN_MODULE", &token.module);
        sandbox.set_env("TOKEN_QUIRKS", own.path(""));
        token.module = own.path("quirks.so");
        Self(own)
    }

    /// `quirks.c` has the names. 0 is as SoftHSM itself.
    pub fn set(&self, name: &str, value: u64) {
        let next = self.0.path("next");
        symlink(value.to_string(), &next).unwrap();
        fs::rename(next, self.0.path(name)).unwrap();
    }

    /// How often any program has made a call: `finalize`, `login`, `sign` or `generate`.
    pub fn calls(&self, name: &str) -> usize {
        self.0
            .read("calls")
            .lines()
            .filter(|line| *line == name)
            .count()
    }
}
