//! `signerd restore`. A restored store may be behind what was published, and signing from there
//! would fork the log. So it stays read-only until it has caught up.

use pith_signer_audit::{
    Site,
    internal::{self as audit, Archive, Divergence, Held, Published},
};
use pith_signer_core::{
    digest::Digest,
    log::{Entry, EntryKind, Tile, Tree},
    pin::Pin,
    text::count,
};
use pith_signer_terminal::{self as terminal, Context, Exit, Result, fail};

use crate::{
    authority::{
        draft::open_key,
        state::{State, check_not_moved},
        witness::Seen,
    },
    cli::Restore,
    installation::Installation,
    refusal::Refusal,
    store::{Append, Location, Standing, Store},
};

pub fn run(installation: &Installation, arguments: &Restore) -> Result<()> {
    let site = arguments.log.as_deref().map(Site::at).transpose()?;
    let (backup, location) = (
        arguments
            .file
            .as_deref()
            .map(Store::open_backup)
            .transpose()?,
        installation.location()?,
    );
    let _lock = installation.lock()?;
    let mut store = match backup {
        Some(_)
            if location
                .exists()
                .unwrap_or(matches!(location, Location::Sqlite(_))) =>
        {
            fail!(
                Refused,
                "{location} is there already, and a store is never replaced; move it away first, or leave the backup out to catch it up"
            )
        }
        Some(mut backup) => {
            let mut store = backup.copy_to(&location)?;
            terminal::print(format_args!(
                "restored {}",
                count(store.head()?.head.size, "entry")
            ))?;
            store
        }
        None => location.open()?,
    };
    match site {
        Some(site) => catch_up(installation, &mut store, &site, arguments.yes),
        None => {
            terminal::note(
                "It cannot sign yet. Catch up with the published log: `signerd restore --log MIRROR`.\n\
                 If no copy of the log is left, declare the loss: `signerd recovery prepare`.",
            );
            Ok(())
        }
    }
}

fn catch_up(installation: &Installation, store: &mut Store, site: &Site, yes: bool) -> Result<()> {
    // First, so that a replica that is signing cannot put it ahead of the store as we read it.
    let published = site.published()?;
    let seen = Seen::read(&installation.witness())?;
    let (standing, state) = store
        .read::<_, Refusal>(|store, row| Ok((row.standing, State::load(store, row, None)?)))?;
    // A data folder that came back whole from a snapshot looks current. Only the mirror shows otherwise.
    let looks_current = standing == Standing::Live
        && seen.is_none_or(|seen| state.check_extends(store, seen).is_ok());
    check_not_moved(standing)?;
    let (ours, theirs) = (state.history.clone(), published.history());
    let continues = Pin::Statement(ours.pin()).check(theirs).is_ok();
    let has_more_statements = continues && theirs.next_sequence() > ours.next_sequence();
    let is_ahead = has_more_statements || (continues && published.head().size > state.head.size);
    // From here the store must not sign, whether or not catching up succeeds.
    let hold_back =
        |store: &mut Store| store.write(|store, _| store.set_standing(Standing::Behind));
    if is_ahead {
        hold_back(store)?;
    }
    let mut archive = CatchingUp {
        store,
        tree: state.tree.clone(),
        held: state,
        site,
        published: &published,
    };
    match audit::divergence(site, published.head(), &mut archive)? {
        Some(fork @ Divergence::Fork { .. }) => {
            if published
                .checkpoint()
                .is_signed_by(ours.origin(), ours.log_key())
            {
                hold_back(archive.store)?;
            }
            fail!(
                Refused,
                "{site} does not continue this store: {fork}; use another backup or mirror"
            )
        }
        _ if is_ahead && published.head().size <= archive.held.head.size => {
            fail!(
                Refused,
                "{site} does not reach far enough: its key history is ahead of its checkpoint; update the mirror"
            )
        }
        _ if looks_current && published.head().size <= archive.held.head.size => {
            return terminal::print(format_args!(
                "nothing to do: the store has all that {site} has"
            ));
        }
        Some(Divergence::Truncated { .. }) => {
            terminal::note(format_args!("warning: {site} is older than this store."))
        }
        None if !continues => {
            fail!(
                Refused,
                "the key history at {site} does not continue this store's; use another backup or mirror"
            )
        }
        None => drop(audit::audit_entries(
            site,
            &published,
            &mut archive,
            |_, _| {},
        )?),
    }

    let row = store.head()?;
    let state = State::load(store, row, None)?;
    seen.map_or(Ok(()), |seen| state.check_extends(store, seen))
        .or_exit(
            Exit::Refused,
            format_args!("{site} does not reach far enough"),
        )?;
    terminal::note(format_args!(
        "The store has {}, the last from {}.\nIf any later checkpoint was ever published, signing from here forks the log for good.",
        count(state.head.size, "entry"),
        state.time
    ));
    terminal::confirm("Is this the latest published log?", yes)?;
    store.write(|store, _| store.set_standing(Standing::Live))?;
    state.seen().save(&installation.witness())?;
    terminal::print(format_args!(
        "caught up at {}, with the root {}",
        count(state.head.size, "entry"),
        state.head.root
    ))?;
    let custody = installation.custody()?;
    for key in state.history.keys().iter().filter(|key| !key.is_spent()) {
        if let Err(refusal) = open_key(store, &custody, key.public) {
            terminal::note(format_args!(
                "warning: the {} key {} cannot sign: {refusal}",
                key.status, key.id
            ));
        }
    }
    Ok(())
}

struct CatchingUp<'a> {
    store: &'a mut Store,
    held: State,
    tree: Tree,
    site: &'a Site,
    published: &'a Published,
}

impl Archive for CatchingUp<'_> {
    type Error = pith_signer_terminal::Failure;

    fn held(&self) -> Held {
        Held {
            head: self.held.head,
            time: self.held.time,
            statements: self.held.history.next_sequence(),
        }
    }

    fn hashes(&mut self, tile: Tile) -> Result<Vec<Digest>> {
        Ok(self.store.hashes(tile)?)
    }

    /// Each part is proved to be under the signed checkpoint before it is committed.
    fn keep(&mut self, entries: &[Entry], _: &[(Tile, Vec<u8>)]) -> Result<()> {
        let mut append = Append::after(self.tree.clone());
        for entry in entries {
            if entry.kind == EntryKind::Statement {
                let (statements, index) =
                    (self.published.history().statements(), append.tree().size());
                statements
                    .iter()
                    .filter(|signed| signed.statement.log.size == index)
                    .for_each(|signed| append.add_statement(signed.clone()));
            }
            append.push(*entry, "");
        }
        let head = append.tree().head();
        if self.site.prefix(self.published.head(), head.size)? != Some(head) {
            fail!(
                Refused,
                "the entries up to {} at {} are not under its checkpoint; use another mirror",
                head.size,
                self.site
            );
        }
        self.store
            .write::<_, Refusal>(|store, _| store.append(&append))?;
        self.tree = append.tree().clone();
        Ok(())
    }
}
