//! An audited copy of a registry's public data, laid out so that any static web server can serve it.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use crate::{
    audit::{self, Archive, Held, NoArchive},
    site::{CHECKPOINT_PATH, Published, Site},
};
use pith_signer_core::{
    digest::Digest,
    key_document,
    key_entry::KEY_DOCUMENT_PATH,
    log::{Entry, TILE_WIDTH, Tile, TileKind},
};
use pith_signer_files::{self as files, Readers, written};
use pith_signer_terminal::{Context, Exit, Result, fail};

pub struct Mirror {
    root: PathBuf,
    site: Site,
    lock: File,
    saved: Option<Published>,
    held: Held,
}

impl Mirror {
    /// Makes the folder if need be.
    pub fn open(root: &Path) -> Result<Self> {
        let lock = written(
            root,
            fs::create_dir_all(root.join("log")).and_then(|()| File::open(root)),
        )?;
        if lock.try_lock().is_err() {
            fail!(
                Refused,
                "another audit is writing to {}; wait for it to end",
                files::name(root)
            );
        }
        let (site, mut held) = (Site::Folder(root.into()), NoArchive.held());
        let mut load = || {
            // The key document may be one run ahead, as it is written just before the checkpoint.
            let (document, checkpoint) = (site.key_document()?, site.checkpoint()?);
            let (history, head) = (
                key_document::read(&document).or_exit(Exit::Refused, KEY_DOCUMENT_PATH)?,
                checkpoint.head(),
            );
            if head.size == 0 || site.reader(head.size).tree(head.size)?.head() != head {
                fail!(Refused, "its tiles do not hash to its checkpoint");
            }
            let statements = history
                .statements()
                .iter()
                .filter(|signed| signed.statement.log.size < head.size)
                .count();
            held = Held {
                head,
                time: site.entry(head.size - 1, head.size)?.time,
                statements: statements as u64,
            };
            Ok(Published {
                document,
                history,
                checkpoint,
            })
        };
        let subject = format!("the mirror in {site} is damaged, so audit into a new folder");
        let saved = root
            .join(CHECKPOINT_PATH)
            .exists()
            .then(&mut load)
            .transpose()
            .or_exit(Exit::Refused, subject)?;
        Ok(Self {
            root: root.into(),
            site,
            lock,
            saved,
            held,
        })
    }

    /// Fails if the site contradicts the mirror, and then keeps both sides as evidence.
    pub fn check_extended(&mut self, site: &Site, published: &Published) -> Result<()> {
        let replaced = self
            .saved
            .as_ref()
            .and_then(|saved| saved.history.may_become(&published.history).err());
        let conflict = match (
            audit::divergence(site, published.checkpoint.head(), self)?,
            replaced,
        ) {
            (Some(divergence), _) => Some(divergence.to_string()),
            (None, replaced) => {
                replaced.map(|why| format!("the key document cannot follow the mirror's: {why}"))
            }
        };
        if let Some((conflict, saved)) = conflict.zip(self.saved.as_ref()) {
            let evidence = files::name(&self.keep_evidence(saved, published)?);
            let declared = match published.history.recoveries() > saved.history.recoveries() {
                true => {
                    "\nThe recovery keys have signed a `recover` since. To accept that loss, audit into a new folder."
                }
                false => "",
            };
            fail!(
                Refused,
                "{conflict}\nBoth signed checkpoints and key documents are kept in {evidence}.{declared}"
            );
        }
        Ok(())
    }

    /// Audits what is new and keeps it. Call it once [`Mirror::check_extended`] has passed.
    pub fn update(&mut self, site: &Site, published: &Published) -> Result<()> {
        audit::run(site, published, self)?;
        written(
            &self.root,
            rustix::fs::syncfs(&self.lock).map_err(Into::into),
        )?;
        files::replace(
            &self.root.join(KEY_DOCUMENT_PATH),
            published.document.as_bytes(),
            Readers::Everyone,
        )?;
        files::replace(
            &self.root.join(CHECKPOINT_PATH),
            published.checkpoint.to_string().as_bytes(),
            Readers::Everyone,
        )?;
        self.prune();
        Ok(())
    }

    fn keep_evidence(&self, saved: &Published, offered: &Published) -> Result<PathBuf> {
        let both = Digest::of(format!(
            "{}{}{}",
            saved.checkpoint, offered.checkpoint, offered.document
        ));
        let folder = self.root.join(format!("evidence/{:.16}", both.to_string()));
        written(&folder, fs::create_dir_all(&folder))?;
        for (side, published) in [("saved", saved), ("offered", offered)] {
            for (extension, text) in [
                ("checkpoint", &published.checkpoint.to_string()),
                ("json", &published.document),
            ] {
                files::replace(
                    &folder.join(format!("{side}.{extension}")),
                    text.as_bytes(),
                    Readers::Everyone,
                )?;
            }
        }
        Ok(folder)
    }

    /// Drops the partial tiles of the earlier checkpoint whose full tiles have come.
    fn prune(&self) {
        for kind in (0..8)
            .map(|level| TileKind::Hashes { level })
            .chain([TileKind::Entries])
        {
            let full = Tile {
                kind,
                index: kind.count(self.held.head.size) / TILE_WIDTH,
                width: TILE_WIDTH,
            };
            if self.path(full).is_file() {
                let _ = fs::remove_dir_all(self.path(full).with_extension("p"));
            }
        }
    }

    fn path(&self, tile: Tile) -> PathBuf {
        self.root.join(format!("log/{tile}"))
    }
}

impl Archive for Mirror {
    fn held(&self) -> Held {
        self.held
    }

    fn hashes(&mut self, tile: Tile) -> Result<Vec<Digest>> {
        self.site.hashes(tile)
    }

    fn keep(&mut self, _: &[Entry], files: &[(Tile, Vec<u8>)]) -> Result<()> {
        for (tile, bytes) in files {
            let path = self.path(*tile);
            written(&path, path.parent().map_or(Ok(()), fs::create_dir_all))?;
            written(&path, fs::write(&path, bytes))?;
        }
        Ok(())
    }
}
