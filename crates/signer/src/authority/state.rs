//! A committed state of the store, checked against itself and against what was seen before.

use std::sync::Arc;

use pith_signer_core::{
    history::History,
    log::{Head, Tree},
    pin::Pin,
    time::Time,
};

use super::witness::Seen;
use crate::{
    refusal::{Refusal, refuse},
    store::{HeadRow, Standing, Store, damaged},
};

#[derive(Clone)]
pub struct State {
    pub tree: Tree,
    pub head: Head,
    /// Of the last entry.
    pub time: Time,
    pub history: Arc<History>,
}

impl State {
    /// Reads only the tree's right edge and the history, so it is quick at any size. `known` is an
    /// earlier history of this store.
    pub fn load(store: &mut Store, row: HeadRow, known: Option<&History>) -> Result<Self, Refusal> {
        let (head, history) = (row.head, store.history(known, row.statements)?);
        let (last, active) = (
            &history.statements()[history.statements().len() - 1],
            history.active().fingerprint(),
        );
        let tree = store.reader(head.size).tree(head.size)?;
        if tree.head() != head || last.statement.log.size >= head.size {
            return Err(damaged("its entries do not hash to its root"));
        }
        let newest = store.entry(head.size - 1)?;
        if newest.key != active || Some(store.entry(last.statement.log.size)?) != last.entry(active)
        {
            return Err(damaged("its history is not the one in its log"));
        }
        Ok(Self {
            tree,
            head,
            time: newest.time,
            history: history.into(),
        })
    }

    pub fn seen(&self) -> Seen {
        let statements = self.history.statements();
        let anchor = statements
            .iter()
            .rfind(|signed| signed.statement.action.is_recover())
            .unwrap_or(&statements[0]);
        Seen {
            head: self.head,
            pin: self.history.pin(),
            anchor: anchor.statement.hash(),
        }
    }

    /// The head check: a store may only grow, unless the recovery keys have declared otherwise.
    pub fn check_extends(&self, store: &mut Store, seen: Seen) -> Result<(), Refusal> {
        let holds = |hash| Pin::Statement(hash).check(&self.history).is_ok();
        let size = self.head.size;
        let extends = seen.head.size <= size
            && holds(seen.pin)
            && store.reader(size).tree(seen.head.size)?.head() == seen.head;
        let recovered_since = holds(seen.anchor) && self.seen().anchor != seen.anchor;
        if !extends && !recovered_since {
            refuse!(
                ReadOnly,
                "the store has rolled back: its history, or its log of {size} entries, does not extend the {} that this daemon has seen; {CATCH_UP}",
                seen.head.size
            );
        }
        Ok(())
    }
}

const CATCH_UP: &str = "catch up with `signerd restore --log MIRROR`, or declare the loss with `signerd recovery prepare`";

/// For work that a store which is only behind may still do.
pub fn check_not_moved(standing: Standing) -> Result<(), Refusal> {
    if standing == Standing::Moved {
        check_standing(standing)
    } else {
        Ok(())
    }
}

pub fn check_standing(standing: Standing) -> Result<(), Refusal> {
    match standing {
        Standing::Live => Ok(()),
        Standing::Behind => refuse!(
            ReadOnly,
            "the store was restored or rolled back, and may be behind the published log; {CATCH_UP}"
        ),
        Standing::Moved => {
            refuse!(
                ReadOnly,
                "this store was moved to PostgreSQL; add the [postgres] settings"
            )
        }
    }
}
