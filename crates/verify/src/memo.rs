//! Remembers what was found of each checkpoint. Many proofs share one, and each of its signatures
//! costs as much to check as a document's.

use std::{
    collections::HashMap,
    sync::{PoisonError, RwLock},
};

use pith_signer_core::log::Checkpoint;

const MAX_REMEMBERED: usize = 4096;

pub struct Memo<T>(RwLock<HashMap<Checkpoint, T>>);

impl<T: Clone> Memo<T> {
    pub fn new() -> Self {
        Self(RwLock::default())
    }

    pub fn get(&self, checkpoint: &Checkpoint, find: impl FnOnce() -> T) -> T {
        let remembered = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = remembered.get(checkpoint) {
            return found.clone();
        }
        drop(remembered);
        let found = find();
        let mut remembered = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if remembered.len() >= MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(checkpoint.clone(), found.clone());
        found
    }
}
