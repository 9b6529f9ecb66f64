//! The second half of `signerd restore`: audits the published log into the store, and lets it sign.

use pith_signer::{
    custody::Custody,
    installation::Installation,
    ledger::{LedgerError, Offline, StrayMarkers},
    store::{Store, StoreStatus},
};
use pith_signer_audit::{
    Site,
    internal::{self as audit, Archive, Divergence, Held, Published},
};
use pith_signer_core::{
    digest::Digest,
    log::{Entry, Tile},
    pin::Pin,
    text::count,
};
use pith_signer_terminal::{self as terminal, Context, Exit};

use super::catch_up_vouchers;
use crate::error::{CommandError, Result, fail};

struct CatchingUp<'a> {
    ledger: Offline,
    /// Before any entry was taken.
    held: Held,
    site: &'a Site,
    published: &'a Published,
}

pub fn run(installation: &Installation, store: Store, site: &Site, yes: bool) -> Result<()> {
    // First, so that a replica that is signing cannot put it ahead of the store as we read it.
    let published = site.published()?;
    let ledger = Offline::open(store, installation.head_file())?;
    let (mut ledger, was_behind) = take_missing(ledger, site, &published)?;
    if !was_behind {
        terminal::print(format_args!(
            "nothing to do: the store has all that {site} has"
        ))?;
        return Ok(());
    }
    let too_short = format!("{site} does not reach far enough");
    let reaches = ledger.check_extends_head_file();
    reaches.or_exit(Exit::Refused, too_short)?;

    let custody = installation.custody()?;
    find_later_keys(&custody, &mut ledger)?;

    let head = ledger.state().head;
    let entries = count(head.size, "entry");
    terminal::note(format_args!(
        "The store has {entries}, the last from {}.\n\
         If any later checkpoint was ever published, signing from here forks the log for good.\n\
         So does a daemon that is still running on the original. To rehearse beside one, use --drill.",
        ledger.state().time
    ));
    terminal::confirm("Is this the latest published log?", yes)?;
    catch_up_vouchers::run(&mut ledger, site)?;
    ledger.resume()?;
    let root = head.root;
    terminal::print(format_args!("caught up at {entries}, with the root {root}"))?;
    warn_of_missing_keys(&custody, &mut ledger)
}

/// The store still cannot sign afterwards. With it comes `false` if it could already, and lacked nothing.
pub fn take_missing(
    ledger: Offline,
    site: &Site,
    published: &Published,
) -> Result<(Offline, bool)> {
    let state = ledger.state();
    let mut catching_up = CatchingUp {
        held: Held {
            head: state.head,
            time: state.time,
            statements: state.history.next_sequence(),
        },
        ledger,
        site,
        published,
    };
    let was_behind = catching_up.take_missing_entries()?;
    let mut ledger = catching_up.ledger;
    if was_behind {
        ledger.take_logged_list(published.history().retractions())?;
        if ledger.stray_markers()? == StrayMarkers::ListMissing {
            fail!(
                Refused,
                "{site} does not reach far enough: the store's log marks a list of retractions that neither has; use a newer mirror"
            );
        }
    }
    Ok((ledger, was_behind))
}

/// A key that was made after the backup is still in its token or key service, if it has one.
pub fn find_later_keys(custody: &Custody, ledger: &mut Offline) -> Result<()> {
    let history = ledger.state().history.clone();
    let stored = ledger.store().keys()?;
    for (name, public) in history.live_keys() {
        if stored.iter().any(|key| key.public == public) {
            continue;
        }
        if let Some(key) = custody.find_stray(history.origin(), &stored, public)? {
            ledger.store().write(|store, _| store.put_key(&key))?;
            terminal::note(format_args!(
                "The backup is older than {name}, which was found where it was made."
            ));
        }
    }
    Ok(())
}

fn warn_of_missing_keys(custody: &Custody, ledger: &mut Offline) -> Result<()> {
    let stored = ledger.store().keys()?;
    let keys = ledger.state().history.keys();
    for key in keys.iter().filter(|key| !key.is_spent()) {
        if let Err(error) = custody.open_among(&stored, key.public) {
            terminal::note(format_args!(
                "warning: the {} key {} cannot sign: {error}",
                key.status, key.id
            ));
        }
    }
    Ok(())
}

impl CatchingUp<'_> {
    /// Returns `false` if the store could sign already, and lacks nothing.
    fn take_missing_entries(&mut self) -> Result<bool> {
        let site = self.site;
        let published = self.published;
        let looks_current = self.looks_current()?;
        let ours = self.ledger.state().history.clone();
        let theirs = published.history();
        let continues = Pin::Statement(ours.pin()).check(theirs).is_ok();
        let has_more_statements = theirs.next_sequence() > ours.next_sequence();
        let size = self.ledger.state().head.size;
        let has_more_entries = published.head().size > size;
        let mut receipts = theirs.retractions().receipts().into_iter().flatten();
        let has_later_list = receipts.any(|(index, _)| index >= size);
        let is_ahead = continues && (has_more_statements || has_more_entries || has_later_list);
        // From here the store must not sign, whether or not catching up succeeds.
        if is_ahead {
            self.ledger.hold_back()?;
        }
        match audit::divergence(site, published.head(), self)? {
            Some(Divergence::Fork { index, .. }) => {
                let checkpoint = published.checkpoint();
                if checkpoint.is_signed_by(ours.origin(), ours.log_key()) {
                    self.ledger.hold_back()?;
                }
                fail!(
                    Refused,
                    "{site} does not continue this store: the log has forked: it differs from the earlier one from entry {index} on; use another backup or mirror"
                );
            }
            _ if is_ahead && !has_more_entries => fail!(
                Refused,
                "{site} does not reach far enough: its key document is ahead of its checkpoint; update the mirror"
            ),
            _ if looks_current && !has_more_entries => return Ok(false),
            Some(Divergence::Truncated { .. }) => {
                terminal::note(format_args!("warning: {site} is older than this store."));
            }
            None if !continues => fail!(
                Refused,
                "the key history at {site} does not continue this store's; use another backup or mirror"
            ),
            None => {
                audit::audit_entries(site, published, self, terminal::entry_progress())?;
            }
        }
        Ok(true)
    }

    /// A data folder that came back whole from a snapshot looks current. Only the mirror shows otherwise.
    fn looks_current(&mut self) -> Result<bool> {
        match self.ledger.check_extends_head_file() {
            Ok(()) => Ok(self.ledger.opened_at().status == StoreStatus::Live),
            Err(LedgerError::RolledBack { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }
}

impl Archive for CatchingUp<'_> {
    type Error = CommandError;

    fn held(&self) -> Held {
        self.held
    }

    fn hashes(&mut self, tile: Tile) -> Result<Vec<Digest>> {
        Ok(self.ledger.store().hashes(tile)?)
    }

    /// Each part is proved to be under the signed checkpoint before it is committed.
    fn keep(&mut self, entries: &[Entry], _: &[(Tile, Vec<u8>)]) -> Result<()> {
        let site = self.site;
        let published = self.published;
        let continuation = self.ledger.continuation(entries, published.history())?;
        let head = continuation.head();
        if site.prefix(published.head(), head.size)? != Some(head) {
            fail!(
                Refused,
                "the entries up to {} at {site} are not under its checkpoint; use another mirror",
                head.size
            );
        }
        Ok(self.ledger.catch_up(continuation)?)
    }
}
