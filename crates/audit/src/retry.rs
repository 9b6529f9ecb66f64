//! Reads again when a site's files disagree, since caches and replicas may each be a little behind.

use std::{
    thread,
    time::{Duration, Instant},
};

use crate::{
    error::{Error, Misbehaviour, Undecided},
    site::Site,
};

const TIME_TO_CATCH_UP: Duration = Duration::from_secs(3);
const PAUSE: Duration = Duration::from_millis(200);

/// What might put an error right.
#[derive(PartialEq)]
enum Cure {
    None,
    /// A cache may hold a file that was damaged, or that a recovery has replaced.
    PassingCaches,
    /// A replica, or a copy that is being uploaded, may yet catch up.
    Waiting,
}

/// Runs `read`. If it finds something that staleness could explain, runs it again past caches, for
/// a few seconds. The last error stands.
pub fn until_files_agree<T>(
    site: &Site,
    mut read: impl FnMut(&Site) -> Result<T, Error>,
) -> Result<T, Error> {
    let first = read(site);
    match first.as_ref().map_err(cure) {
        Err(Cure::Waiting) if !site.is_web() => return read(site),
        Err(Cure::Waiting | Cure::PassingCaches) if site.is_web() => {}
        _ => return first,
    }
    let site = site.past_caches();
    let started = Instant::now();
    loop {
        match read(&site) {
            Err(error) if cure(&error) == Cure::Waiting && started.elapsed() < TIME_TO_CATCH_UP => {
                thread::sleep(PAUSE)
            }
            answer => return answer,
        }
    }
}

fn cure(error: &Error) -> Cure {
    match error {
        // Both sides of a fork are signed, and the next answer must not be allowed to hide one.
        Error::Misbehaviour(misbehaviour) if misbehaviour.is_fork() => Cure::None,
        Error::Outage(_)
        | Error::Local(_)
        | Error::Undecided(Undecided::Pin(_) | Undecided::BeforeCutoff { .. }) => Cure::None,
        Error::Misbehaviour(Misbehaviour::Truncated { .. } | Misbehaviour::TileMissing { .. })
        | Error::Undecided(_) => Cure::Waiting,
        Error::Misbehaviour(_) => Cure::PassingCaches,
    }
}
