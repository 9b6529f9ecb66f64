//! Finds the proofs of entries: from a daemon's index, or from the tiles of a static copy.

use std::sync::{
    Arc, Mutex, MutexGuard, OnceLock, PoisonError,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use pith_signer_core::{
    anchor::Stamp,
    digest::Digest,
    history::{History, Key},
    log::{Checkpoint, Entry, EntryKind, Head, Proof, TileKind},
    public_key::Fingerprint,
};
use pith_signer_verify::log::{Answer, Log, LogError};

use crate::{
    error::{Error, Misbehaviour, Outage, Undecided},
    index::{Neighbours, WholeIndex},
    lists::Lists,
    published::{KeyDocument, Snapshot},
    retry::until_files_agree,
    site::Site,
    tiles::Tiles,
    web::Fetched,
};

/// A log to ask for proofs. Give it to [`Evidence::with_log`](pith_signer_verify::Evidence::with_log).
///
/// Its key document is the one that the site had when it was opened. To hear of later rollovers
/// and revocations, open it again.
pub struct PublishedLog {
    site: Site,
    pub(crate) snapshot: Snapshot,
    tiles: Mutex<Tiles>,
    /// Under a head that the log has reached since it was opened.
    later_tiles: Mutex<Option<(Head, Tiles)>>,
    pub(crate) checkpoints: Mutex<Lists<Checkpoint>>,
    pub(crate) stamps: Mutex<Lists<Stamp>>,
    neighbours: Mutex<Neighbours>,
    /// Read when the site turns out to have no index of its own.
    whole_index: Mutex<Option<Arc<WholeIndex>>>,
    /// It has answered as only a daemon does, so a later refusal is not that of a static copy.
    is_daemon: AtomicBool,
    /// Damage stays, and thousands of documents must not each wait to find it again.
    damage: OnceLock<LogError>,
    /// The same, of the list of cosigned checkpoints alone.
    list_damage: OnceLock<LogError>,
}

/// What a daemon says when it is asked for a proof.
enum Lookup {
    Found(Box<Proof>),
    NotLogged,
    /// The site is a static copy.
    NoIndex,
}

impl Site {
    /// Opens the log, with its checkpoint and its key document as they are now.
    pub fn log(&self) -> Result<PublishedLog, Error> {
        let snapshot = self.steady_snapshot()?;
        let size = snapshot.checkpoint.head().size;
        Ok(PublishedLog {
            site: self.clone(),
            tiles: Mutex::new(Tiles::new(self, snapshot.checkpoint.head())),
            later_tiles: Mutex::default(),
            checkpoints: Mutex::new(Lists::new(self, size)),
            stamps: Mutex::new(Lists::new(self, size)),
            snapshot,
            neighbours: Mutex::default(),
            whole_index: Mutex::default(),
            is_daemon: AtomicBool::new(false),
            damage: OnceLock::new(),
            list_damage: OnceLock::new(),
        })
    }
}

impl PublishedLog {
    /// The proof of the earliest entry that still counts for a SHA-256 digest, by any key, as text.
    /// It is not verified.
    pub fn proof(&self, sha256: [u8; 32]) -> Result<Option<String>, Error> {
        Ok(match self.find_by_any_key(Digest(sha256))? {
            Answer::Found(proof) => Some(proof.to_string()),
            Answer::NotLogged | Answer::NotInCopy { .. } => None,
        })
    }

    #[doc(hidden)]
    pub fn key_document(&self) -> &KeyDocument {
        &self.snapshot.key_document
    }

    #[doc(hidden)]
    pub fn find_by_any_key(&self, digest: Digest) -> Result<Answer, Error> {
        match self.look_up(digest, None)? {
            Lookup::Found(proof) => Ok(Answer::Found(proof)),
            Lookup::NotLogged => Ok(Answer::NotLogged),
            Lookup::NoIndex => {
                self.search_copy(digest, self.snapshot.history().keys().iter().as_slice())
            }
        }
    }

    #[doc(hidden)]
    pub fn find_by_key(&self, key: &Key, digest: Digest) -> Result<Answer, Error> {
        let candidate = locked(&self.neighbours).candidate(key.fingerprint(), digest);
        if let Some(index) = candidate
            && let Some(proof) = self.prove(index, key, digest)?
        {
            return Ok(Answer::Found(proof));
        }
        match self.look_up(digest, Some(key.fingerprint()))? {
            Lookup::NoIndex => self.search_copy(digest, std::slice::from_ref(key)),
            Lookup::NotLogged => Ok(Answer::NotLogged),
            Lookup::Found(proof) => {
                self.read_ahead(key, &proof);
                // A daemon that is behind the verifier's keys does not know of the cut-off.
                let is_elsewhere = key
                    .cutoff
                    .as_ref()
                    .is_some_and(|cutoff| cutoff.log.size != proof.checkpoint.head().size);
                let moved = if is_elsewhere {
                    self.prove(proof.index, key, digest)?
                } else {
                    None
                };
                Ok(Answer::Found(moved.unwrap_or(proof)))
            }
        }
    }

    fn look_up(&self, digest: Digest, key: Option<Fingerprint>) -> Result<Lookup, Error> {
        if locked(&self.whole_index).is_some() {
            return Ok(Lookup::NoIndex);
        }
        let query = key.map(|key| format!("?key={key}")).unwrap_or_default();
        let path = format!("log/proof/{digest}{query}");
        let mut fetched = self.site.fetch(&path)?;
        if matches!(fetched, Fetched::Body(_) | Fetched::NotLogged) {
            self.is_daemon.store(true, Relaxed);
        }
        // A cache may be set to keep a 404, whatever the daemon asks of it.
        if matches!(fetched, Fetched::NotLogged) {
            fetched = self.site.past_caches().fetch(&path)?;
        }
        let body = match fetched {
            Fetched::Body(body) => body,
            Fetched::NotLogged => return Ok(Lookup::NotLogged),
            _ if !self.is_daemon.load(Relaxed) => return Ok(Lookup::NoIndex),
            Fetched::Forbidden(outage) => return Err(outage.into()),
            Fetched::Absent => {
                return Err(Outage::Status {
                    url: self.site.locate(&path),
                    status: 404,
                }
                .into());
            }
        };
        match self.site.decode(&path, &body)?.parse() {
            Ok(proof) => Ok(Lookup::Found(Box::new(proof))),
            Err(cause) => Err(Misbehaviour::Malformed {
                location: self.site.locate(&path),
                cause,
            }
            .into()),
        }
    }

    /// Indexes the bundle that a daemon's proof is in, once lookups keep leading there.
    /// It only saves lookups, so if it fails they go on one by one.
    fn read_ahead(&self, key: &Key, proof: &Proof) {
        let size = self.snapshot.checkpoint.head().size;
        // A proof at any other size is under a cut-off that we have not heard of, which may void the neighbours.
        let knows_no_more = match &key.cutoff {
            Some(cutoff) => proof.checkpoint.head() == cutoff.log,
            None => proof.checkpoint.head().size >= size,
        };
        if !knows_no_more
            || proof.index >= size
            || !locked(&self.neighbours).note_lookup(key.fingerprint(), proof.index)
        {
            return;
        }
        // Fetched before the tiles are locked, so that other threads go on meanwhile.
        let tile = TileKind::Entries.holding(proof.index, size);
        let Ok(bundle) = self.site.entries(tile).map(Arc::<[Entry]>::from) else {
            return;
        };
        let supplied = locked(&self.tiles).supply(tile, bundle.clone());
        if supplied.is_ok() {
            locked(&self.neighbours).add(key.fingerprint(), tile.span().start, &bundle);
        }
    }

    fn search_copy(&self, digest: Digest, keys: &[Key]) -> Result<Answer, Error> {
        let whole_index = self.whole_index()?;
        for index in whole_index.candidates(digest) {
            for key in keys {
                if let Some(proof) = self.prove(index, key, digest)? {
                    return Ok(Answer::Found(proof));
                }
            }
        }
        Ok(Answer::NotInCopy {
            last_entry_at: whole_index.last_entry_at,
        })
    }

    fn whole_index(&self) -> Result<Arc<WholeIndex>, Error> {
        let mut slot = locked(&self.whole_index);
        if let Some(whole_index) = &*slot {
            return Ok(whole_index.clone());
        }
        let head = self.snapshot.checkpoint.head();
        let read = |site: &Site| WholeIndex::read(site, self.snapshot.history(), head);
        Ok(slot
            .insert(until_files_agree(&self.site, read)?.into())
            .clone())
    }

    /// The proof of the entry at `index`, if it is this key's signature on this digest and still counts.
    fn prove(&self, index: u64, key: &Key, digest: Digest) -> Result<Option<Box<Proof>>, Error> {
        let own = &self.snapshot.checkpoint;
        let size = own.head().size;
        if index >= size || !key.honoured().contains(&index) {
            return Ok(None);
        }
        let checkpoint = match &key.cutoff {
            Some(cutoff) if cutoff.log.size > size => {
                return Err(Undecided::BeforeCutoff {
                    size,
                    cutoff: cutoff.log.size,
                }
                .into());
            }
            Some(cutoff) if cutoff.log != own.head() => own.unsigned_at(cutoff.log),
            _ => own.clone(),
        };
        let proof = self.with_tiles(|tiles| tiles.proof(index, checkpoint.clone()))?;
        let entry = &proof.entry;
        let is_wanted = entry.key == key.fingerprint()
            && entry.digest == digest
            && entry.kind != EntryKind::Statement;
        Ok(is_wanted.then(|| proof.into()))
    }

    fn with_tiles<T>(&self, read: impl Fn(&mut Tiles) -> Result<T, Error>) -> Result<T, Error> {
        locked(&self.tiles).read(read)
    }

    /// The path of the entry at `index` under `head`, which may be ahead of the checkpoint.
    pub(crate) fn path_under(&self, index: u64, head: Head) -> Result<Vec<Digest>, Error> {
        if head.size <= self.snapshot.checkpoint.head().size {
            return self.with_tiles(|tiles| tiles.path(index, head));
        }
        self.with_later_tiles(head, |tiles| tiles.path(index, head))
    }

    fn with_later_tiles<T>(
        &self,
        head: Head,
        read: impl Fn(&mut Tiles) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut later = locked(&self.later_tiles);
        later.take_if(|(held, _)| *held != head);
        let (_, tiles) = later.get_or_insert_with(|| (head, Tiles::new(&self.site, head)));
        tiles.read(read)
    }
}

fn answer<T>(
    damage: &OnceLock<LogError>,
    ask: impl FnOnce() -> Result<T, Error>,
) -> Result<T, LogError> {
    if let Some(damage) = damage.get() {
        return Err(damage.clone());
    }
    ask().map_err(|error| match error {
        Error::Outage(_) => LogError::Unreachable(Arc::new(error)),
        _ => damage
            .get_or_init(|| LogError::Unusable(Arc::new(error)))
            .clone(),
    })
}

#[doc(hidden)]
impl Log for PublishedLog {
    fn history(&self) -> &History {
        self.snapshot.history()
    }

    fn checkpoint(&self) -> &Checkpoint {
        &self.snapshot.checkpoint
    }

    fn freshness(&self) -> Option<String> {
        self.site.freshness()
    }

    fn head_at(&self, head: Head, size: u64) -> Result<Head, LogError> {
        answer(&self.damage, || {
            if head == self.snapshot.checkpoint.head() {
                return self.with_tiles(|tiles| tiles.head_at(size));
            }
            self.with_later_tiles(head, |tiles| tiles.head_at(size))
        })
    }

    fn find(&self, key: &Key, digest: Digest) -> Result<Answer, LogError> {
        answer(&self.damage, || self.find_by_key(key, digest))
    }

    fn witnessed(
        &self,
        size: u64,
        wanted: &dyn Fn(&Checkpoint) -> bool,
    ) -> Result<Option<Checkpoint>, LogError> {
        answer(&self.list_damage, || {
            locked(&self.checkpoints).first(size, wanted)
        })
    }

    fn path(&self, index: u64, head: Head) -> Result<Vec<Digest>, LogError> {
        answer(&self.list_damage, || self.path_under(index, head))
    }
}

/// For what a panic elsewhere cannot leave wrong, such as a cache.
pub(crate) fn locked<T>(cache: &Mutex<T>) -> MutexGuard<'_, T> {
    cache.lock().unwrap_or_else(PoisonError::into_inner)
}
