//! A limited number of connections for reading the store, apart from the ledger's own.

use std::iter;

use deadpool::unmanaged;

use super::{error::Result, location::Location, transaction::Store};

const MAX_CONNECTIONS: usize = 8;

pub struct Pool {
    location: Location,
    /// Whoever takes an empty slot connects.
    slots: unmanaged::Pool<Option<Store>>,
}

impl Pool {
    pub fn new(location: Location) -> Self {
        let empty: Vec<_> = iter::repeat_with(|| None).take(MAX_CONNECTIONS).collect();
        Self {
            location,
            slots: empty.into(),
        }
    }

    /// It blocks. A connection on which `work` fails is closed.
    pub fn with_store<T>(&self, work: impl FnOnce(&mut Store) -> Result<T>) -> Result<T> {
        let slot = futures_executor::block_on(self.slots.get());
        let mut slot = slot.expect("the pool has no timeout, and is never closed");
        let mut store = match slot.take() {
            Some(store) => store,
            None => self.location.open()?,
        };
        let value = work(&mut store)?;
        *slot = Some(store);
        Ok(value)
    }
}
