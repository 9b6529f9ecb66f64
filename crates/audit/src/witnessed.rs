//! A site's newest cosigned checkpoint, and whether it vouches for all of the log.

use std::{
    path::Path,
    thread,
    time::{Duration, Instant},
};

use pith_signer_core::{
    history::CheckpointSigner,
    log::Checkpoint,
    time::Time,
    witness::{Quorum, WitnessPolicy},
};

use crate::{
    error::{Error, Undecided},
    other_view,
    published::Published,
    site::{Site, WITNESSED_PATH},
    web::Fetched,
};

/// A daemon asks every 10 s by default, and gives each witness 5 s.
const TIME_TO_BE_WITNESSED: Duration = Duration::from_secs(20);
const PAUSE: Duration = Duration::from_millis(250);

/// A checkpoint that the log key in force signed, and that meets a policy's quorum.
pub struct Witnessed {
    pub checkpoint: Checkpoint,
    pub time: Time,
}

impl Site {
    /// `None` if it has none that can be read.
    #[doc(hidden)]
    pub fn witnessed_checkpoint(&self) -> Result<Option<Checkpoint>, Error> {
        let Fetched::Body(body) = self.past_caches().fetch(WITNESSED_PATH)? else {
            return Ok(None);
        };
        let text = self.decode(WITNESSED_PATH, &body).ok();
        Ok(text.and_then(|text| text.parse().ok()))
    }
}

/// Waits for a quorum on all that is published. The inner error is for when the log is otherwise sound.
pub fn wait(
    site: &Site,
    published: &Published,
    policy: &WitnessPolicy,
    mirror: Option<&Path>,
) -> Result<Result<Witnessed, Undecided>, Error> {
    let size = published.head().size;
    let started = Instant::now();
    loop {
        let shortfall = match newest(site, published, policy, mirror)? {
            Ok(found) if found.checkpoint.head().size >= size => return Ok(Ok(found)),
            Ok(found) => Undecided::NotAllWitnessed {
                witnessed: found.checkpoint.head().size,
                size,
            },
            Err(shortfall) => shortfall,
        };
        if !site.is_web() || started.elapsed() > TIME_TO_BE_WITNESSED {
            return Ok(Err(shortfall));
        }
        thread::sleep(PAUSE);
    }
}

/// It is of the published log, and may be smaller or larger.
pub fn newest(
    site: &Site,
    published: &Published,
    policy: &WitnessPolicy,
    mirror: Option<&Path>,
) -> Result<Result<Witnessed, Undecided>, Error> {
    let is_in_force = |checkpoint: &Checkpoint| {
        published.history().checkpoint_signer(checkpoint) == CheckpointSigner::KeyInForce
    };
    let Some(checkpoint) = site.witnessed_checkpoint()?.filter(is_in_force) else {
        return Ok(Err(Undecided::NoQuorum));
    };
    let both = [published.checkpoint(), &checkpoint];
    let is_ahead = checkpoint.head().size > published.head().size;
    match other_view::check(site, published.key_document(), both, mirror) {
        // The site does not show that this is its log.
        Err(Error::Misbehaviour(damage)) if is_ahead && !damage.is_fork() => {
            return Ok(Err(Undecided::NoQuorum));
        }
        checked => checked?,
    }
    Ok(match policy.quorum_of(&checkpoint) {
        Quorum::Met(Some(time)) => Ok(Witnessed { checkpoint, time }),
        Quorum::Met(None) | Quorum::Short => Err(Undecided::NoQuorum),
        Quorum::Forged { witness } => Err(Undecided::ForgedCosignature { witness }),
    })
}
