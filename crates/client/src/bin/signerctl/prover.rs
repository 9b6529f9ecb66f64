//! Finds the proof of a signature's log entry: among saved proofs, from a daemon, or in a mirror.

use std::{collections::HashMap, path::PathBuf, sync::OnceLock};

use pith_signer_audit::site::{Lookup, Site};
use pith_signer_core::{
    digest::Digest,
    document::Claim,
    history::Key,
    log::{Checkpoint, EntryKind, Proof, TILE_WIDTH, TileKind},
    public_key::Fingerprint,
};
use pith_signer_files as files;
use pith_signer_terminal::{Context, Exit, Result, fail};

pub struct Prover {
    saved: HashMap<(Fingerprint, Digest), Vec<Proof>>,
    site: Option<Site>,
    /// Built when a site turns out to have no index of its own.
    scan: OnceLock<Result<Scan>>,
}

pub enum Evidence {
    Proof(Box<Proof>),
    /// The log was asked, and does not have it.
    NotLogged,
    NotAsked,
}

struct Scan {
    checkpoint: Checkpoint,
    /// The start of each digest with its entry's index, sorted.
    entries: Vec<([u8; 8], u64)>,
}

impl Prover {
    pub fn new(proofs: &[PathBuf], log: Option<&str>) -> Result<Self> {
        let mut saved = HashMap::<_, Vec<_>>::new();
        for path in proofs {
            for proof in Proof::parse_all(&files::read_text(path)?)
                .or_exit(Exit::Usage, files::name(path))?
            {
                saved
                    .entry((proof.entry.key, proof.entry.digest))
                    .or_default()
                    .push(proof);
            }
        }
        Ok(Self {
            saved,
            site: log.map(Site::at).transpose()?,
            scan: OnceLock::new(),
        })
    }

    /// Nothing that it returns has been verified.
    pub fn find(&self, key: &Key, claim: &Claim) -> Result<Evidence> {
        let saved = self
            .saved
            .get(&(key.fingerprint(), claim.digest))
            .map_or(&[][..], Vec::as_slice);
        let fitting = saved.iter().find(|proof| {
            key.cutoff
                .as_ref()
                .is_none_or(|cutoff| cutoff.log == proof.checkpoint.head())
        });
        let site = match (fitting, &self.site) {
            (None, Some(site)) => site,
            _ => {
                return Ok(fitting
                    .or(saved.first())
                    .map_or(Evidence::NotAsked, |proof| {
                        Evidence::Proof(proof.clone().into())
                    }));
            }
        };
        match self.scan.get().map_or_else(
            || site.lookup(claim.digest, Some(key.fingerprint())),
            |_| Ok(Lookup::Unsupported),
        )? {
            Lookup::Found(proof) => Ok(Evidence::Proof(proof)),
            Lookup::NotLogged => Ok(Evidence::NotLogged),
            Lookup::Unsupported => self
                .scan
                .get_or_init(|| Scan::read(site))
                .as_ref()
                .map_err(Clone::clone)?
                .find(site, key, claim),
        }
    }
}

impl Scan {
    fn read(site: &Site) -> Result<Self> {
        let (checkpoint, mut entries) = (site.checkpoint()?, Vec::new());
        for start in (0..checkpoint.head().size).step_by(TILE_WIDTH as usize) {
            let bundle = site.entries(TileKind::Entries.holding(start, checkpoint.head().size))?;
            entries.extend(
                bundle
                    .iter()
                    .map(|entry| entry.digest.prefix())
                    .zip(start..),
            );
        }
        entries.sort_unstable();
        Ok(Self {
            checkpoint,
            entries,
        })
    }

    fn find(&self, site: &Site, key: &Key, claim: &Claim) -> Result<Evidence> {
        let (size, mut checkpoint) = (self.checkpoint.head().size, self.checkpoint.clone());
        // For a revoked key only the revocation's root is looked at, and no checkpoint's signature.
        if let Some(cutoff) = &key.cutoff {
            checkpoint = checkpoint.unsigned_at(cutoff.log);
        }
        if checkpoint.head().size > size {
            fail!(
                Undecided,
                "{site} has {size} entries, and does not reach the cut-off of {}; bring the mirror up to date",
                key.id
            );
        }
        let (prefix, span) = (claim.digest.prefix(), key.honoured());
        let from = self
            .entries
            .partition_point(|entry| *entry < (prefix, span.start));
        for &(_, index) in self.entries[from..]
            .iter()
            .take_while(|entry| entry.0 == prefix && entry.1 < span.end)
        {
            let entry = site.entry(index, size)?;
            if entry.digest == claim.digest && entry.kind != EntryKind::Statement {
                let path = site.reader(size).path(index, checkpoint.head().size)?;
                return Ok(Evidence::Proof(
                    Proof {
                        entry,
                        index,
                        path,
                        checkpoint,
                    }
                    .into(),
                ));
            }
        }
        Ok(Evidence::NotLogged)
    }
}
