//! Says whether two views of a log can both be true.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
};

use pith_signer_core::{
    history::{CheckpointSigner, History, Replacement},
    log::{Checkpoint, Head, Proof},
};
use pith_signer_files as files;
use pith_signer_verify::Trust;

use crate::{
    error::{Error, LocalError, Undecided},
    site::Site,
    tiles::Tiles,
};

/// What someone has seen of a log: a site, a mirror, a checkpoint, or proofs.
pub struct LogView {
    /// Smallest first, and never empty. A file of proofs may have several.
    checkpoints: Vec<Seen>,
    site: Option<Site>,
    history: Option<History>,
}

/// A checkpoint, with the earlier heads that proofs under it show.
struct Seen {
    checkpoint: Checkpoint,
    earlier: Vec<Head>,
}

/// How two views stand to each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Relation {
    /// They are the same, or one extends the other.
    Consistent,
    /// They have different roots at this size.
    #[non_exhaustive]
    LogFork {
        /// The number of entries under the two roots.
        size: u64,
    },
    /// Their key histories differ, and neither may replace the other.
    #[non_exhaustive]
    HistoryFork {
        /// The sequence number of the first statement that differs.
        statement: usize,
    },
}

/// What [`compare`] found.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// How the two stand to each other.
    pub relation: Relation,
    /// False if no key document was in hand, so that anyone could have written either checkpoint.
    pub signatures_checked: bool,
    /// One checkpoint is by a log key that a recovery has replaced, so a fork may be a declared loss.
    pub across_recovery: bool,
}

impl Comparison {
    /// Whether they cannot both be true.
    pub fn is_fork(&self) -> bool {
        self.relation != Relation::Consistent
    }
}

impl LogView {
    /// A site or a mirror, as it is now.
    pub fn of_site(site: &Site) -> Result<Self, Error> {
        let snapshot = site.steady_snapshot()?;
        Ok(Self {
            history: Some(snapshot.history().clone()),
            checkpoints: vec![Seen {
                checkpoint: snapshot.checkpoint,
                earlier: Vec::new(),
            }],
            site: Some(site.clone()),
        })
    }

    /// A file that holds a checkpoint, or one or more proofs.
    pub fn of_file(path: &Path) -> Result<Self, Error> {
        let text = files::read_text(path)?;
        let unreadable = |cause| LocalError::NoCheckpoint {
            path: path.into(),
            cause,
        };
        let mut shown = HashMap::<Checkpoint, Vec<Head>>::new();
        if Proof::starts(&text) {
            for proof in Proof::parse_all(&text).map_err(unreadable)? {
                let earlier = proof.earlier_heads(|_| true);
                shown.entry(proof.checkpoint).or_default().extend(earlier);
            }
        } else {
            shown.insert(text.parse().map_err(unreadable)?, Vec::new());
        }
        let seen = shown.into_iter().map(|(checkpoint, earlier)| Seen {
            checkpoint,
            earlier,
        });
        let mut checkpoints: Vec<_> = seen.collect();
        checkpoints.sort_by_key(|seen| (seen.head().size, seen.head().root));
        Ok(Self {
            checkpoints,
            site: None,
            history: None,
        })
    }

    /// The size of its largest checkpoint.
    pub fn size(&self) -> u64 {
        self.checkpoints.last().map_or(0, |seen| seen.head().size)
    }

    /// The site's own heads at the sizes of these, as far as its tiles prove them.
    fn heads_at(&self, sizes: impl Iterator<Item = u64>) -> Result<Vec<Head>, Error> {
        let Some(site) = &self.site else {
            return Ok(Vec::new());
        };
        let mut tiles = Tiles::new(site, self.checkpoints[0].head());
        let mut heads = Vec::new();
        for size in sizes {
            match tiles.read(|tiles| tiles.head_at(size)) {
                Ok(head) => heads.push(head),
                Err(Error::Misbehaviour(_)) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(heads)
    }

    /// Its checkpoints, with what its tiles add for comparing them with `other`'s.
    fn seen_beside(&self, other: &Self) -> Result<Vec<Vec<Head>>, Error> {
        // A head covers all those before it, so under each checkpoint the largest within reach decides.
        let within_reach = |seen: &Seen| {
            seen.heads()
                .map(|head| head.size)
                .filter(|size| *size <= self.size())
                .max()
        };
        let mut sizes: BTreeSet<_> = other.checkpoints.iter().filter_map(within_reach).collect();
        sizes.retain(|size| (1..self.size()).contains(size));
        let mut all: Vec<Vec<_>> = self
            .checkpoints
            .iter()
            .map(|seen| seen.heads().collect())
            .collect();
        all[0].extend(self.heads_at(sizes.into_iter().rev())?);
        Ok(all)
    }
}

impl Seen {
    fn head(&self) -> Head {
        self.checkpoint.head()
    }

    /// Its own comes first.
    fn heads(&self) -> impl Iterator<Item = Head> {
        [self.head()]
            .into_iter()
            .chain(self.earlier.iter().copied())
    }
}

/// Compares two views, whichever is ahead. Each checkpoint must be signed by a log key in one of
/// their key documents or in `trust`, if there is any.
///
/// It is [`Error::Undecided`] if the hashes in hand cannot tell.
///
/// ```
/// use pith_signer_audit::{LogView, Site, compare};
///
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let folder = tempfile::tempdir()?;
/// # let mirror = folder.path();
/// # let example = pith_signer_fixtures::Example::new();
/// # example.registry.publish(mirror);
/// # let their_proof = mirror.join("theirs.tlog-proof");
/// # std::fs::write(&their_proof, example.proof)?;
/// let ours = LogView::of_site(&Site::at(mirror)?)?;
/// let theirs = LogView::of_file(&their_proof)?;
/// assert!(!compare(&ours, &theirs, None)?.is_fork());
/// # Ok(())
/// # }
/// ```
pub fn compare(one: &LogView, other: &LogView, trust: Option<&Trust>) -> Result<Comparison, Error> {
    let trusted = trust.and_then(|trust| trust.published().history());
    let histories: Vec<_> = one
        .history
        .iter()
        .chain(&other.history)
        .chain(trusted)
        .collect();
    let checkpoints = || {
        one.checkpoints
            .iter()
            .chain(&other.checkpoints)
            .map(|seen| &seen.checkpoint)
    };
    let origin = one.checkpoints[0].checkpoint.origin();
    let is_related = |history: &&History| histories[0].shared_with(history) > 0;
    if checkpoints().any(|checkpoint| checkpoint.origin() != origin)
        || !histories.iter().all(is_related)
    {
        return Err(Undecided::OtherRegistry.into());
    }
    let mut across_recovery = false;
    for checkpoint in checkpoints() {
        across_recovery |= is_from_before_recovery(checkpoint, &histories)?;
    }
    Ok(Comparison {
        relation: relate(one, other)?,
        signatures_checked: !histories.is_empty(),
        across_recovery,
    })
}

/// It is an error if there are key documents, and none of them vouches for the checkpoint.
fn is_from_before_recovery(
    checkpoint: &Checkpoint,
    histories: &[&History],
) -> Result<bool, Undecided> {
    let signers: Vec<_> = histories
        .iter()
        .map(|history| history.checkpoint_signer(checkpoint))
        .collect();
    let is_named = |history: &&History| history.names(checkpoint.head());
    let is_replaced = signers.contains(&CheckpointSigner::ReplacedKey);
    let is_vouched_for = is_replaced
        || signers.contains(&CheckpointSigner::KeyInForce)
        || histories.iter().any(is_named);
    if !is_vouched_for && !histories.is_empty() {
        return Err(Undecided::NotVouchedFor {
            size: checkpoint.head().size,
        });
    }
    Ok(is_replaced)
}

fn relate(one: &LogView, other: &LogView) -> Result<Relation, Error> {
    // Each is a checkpoint's head, and then the earlier heads that are shown under it.
    let mut logs = one.seen_beside(other)?;
    logs.extend(other.seen_beside(one)?);
    let mut roots = BTreeMap::from([(0, Head::empty().root)]);
    for head in logs.iter().flatten() {
        if *roots.entry(head.size).or_insert(head.root) != head.root {
            return Ok(Relation::LogFork { size: head.size });
        }
    }
    if let Some((ours, theirs)) = one.history.as_ref().zip(other.history.as_ref())
        && let Err(Replacement::Fork { at }) = ours.may_become(theirs)
    {
        return Ok(Relation::HistoryFork { statement: at });
    }

    // Every checkpoint must be shown under a larger one, all the way up to the largest.
    let larger = one.size().max(other.size());
    let mut proved = BTreeSet::from([0, larger]);
    logs.sort_by_key(|heads| Reverse(heads[0].size));
    for heads in logs {
        if !proved.contains(&heads[0].size) {
            return Err(Undecided::LacksHashes {
                smaller: heads[0].size,
                larger,
            }
            .into());
        }
        proved.extend(heads.iter().map(|head| head.size));
    }
    Ok(Relation::Consistent)
}
