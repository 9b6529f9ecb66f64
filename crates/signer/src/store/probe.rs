//! Writes that change nothing that matters, to learn whether a commit would work.

use super::{error::Result, transaction::Store};

/// Has PostgreSQL spill rows of 14 bytes to a temporary file beside its tables, unless it allows such
/// files less than a megabyte.
macro_rules! spill {
    ($rows:literal) => {
        concat!(
            "SET LOCAL work_mem = '64kB'; SET LOCAL temp_tablespaces = '';
             SELECT count(*) FROM generate_series(1, ",
            $rows,
            ") WHERE current_setting('temp_file_limit') ~ '^-1$|[MGT]B$'"
        )
    };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Probe {
    /// Cheap enough for an idle daemon to repeat.
    Light,
    /// It needs far more room than a signature, so that the last scraps of a full disk do not pass.
    Heavy,
}

impl Store {
    pub fn probe(&mut self, probe: Probe) -> Result<()> {
        let take_room = (self.database.dialect().take_room)(probe);
        self.write(|store, _| {
            let sql = "UPDATE head SET probes = probes + 1";
            store.database.execute(sql, &[])?;
            store.database.script(take_room)
        })
    }
}

/// PostgreSQL updates the head within its page and recycles its WAL, so that needs no room.
pub(super) fn take_room_on_postgres(probe: Probe) -> &'static str {
    match probe {
        Probe::Light => spill!(3_000),
        Probe::Heavy => spill!(60_000),
    }
}
