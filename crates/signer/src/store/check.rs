//! The thorough checks of a store, which take as long as it is large.

use pith_signer_core::{
    history::History,
    log::{Head, TILE_WIDTH, TileKind, Tree},
    log_rules::Auditor,
    time::Time,
};

use super::{
    error::{Damage, Result},
    transaction::Store,
};

/// Entries that are in memory at once.
const STEP: u64 = 64 * TILE_WIDTH;

impl Store {
    /// The database's own check of its files.
    pub fn check_files(&mut self) -> Result<()> {
        self.database.check_files()
    }

    /// Every hash and every rule. Verifying each signature too is the work of an audit.
    pub fn check_log(&mut self, history: &History, head: Head) -> Result<()> {
        let mut auditor = Auditor::new(history, Tree::default(), Time::EPOCH);
        for start in (0..head.size).step_by(STEP as usize) {
            let mut nodes = Vec::new();
            for entry in self.entries(start..head.size.min(start + STEP))? {
                let pushed = auditor.push(&entry, |node| nodes.push(node));
                pushed.map_err(Damage::Log)?;
            }
            for node in nodes {
                let tile = TileKind::Hashes { level: node.level }.holding(node.index, head.size);
                let stored = self.hashes(tile)?[(node.index % TILE_WIDTH) as usize];
                if stored != node.hash {
                    return Err(Damage::WrongTile(tile).into());
                }
            }
        }
        auditor.finish(head).map_err(Damage::Log)?;
        Ok(())
    }
}
