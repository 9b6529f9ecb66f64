//! An audit from end to end: whose log it is, whether it extends what was saved, and every new entry.

use std::path::Path;

use pith_signer_core::{history::History, pin::Pin, retractions::Retractions, time::Time};
use pith_signer_verify::{Trust, Witnesses};

use crate::{
    archive::{Archive, NoArchive},
    entries::audit_entries,
    error::{Error, Undecided},
    mirror::Mirror,
    mirror_lists,
    published::{Published, Sightings},
    report::Report,
    retry::until_files_agree,
    site::Site,
    witnessed,
};

/// An audit of a published log, from public data alone. It checks the tree, every signature, each
/// key's window and run, and every head that the key history names.
#[must_use]
pub struct Audit<'a> {
    site: &'a Site,
    trust: Option<&'a Trust>,
    pin: Option<Pin>,
    witnesses: Option<&'a Witnesses>,
    mirror: Option<&'a Path>,
    progress: Box<dyn FnMut(u64, u64) + 'a>,
    sightings: Sightings,
}

/// A log whose every entry has been checked.
struct Checked {
    published: Published,
    last_entry_at: Time,
    /// Under a policy: when its quorum had cosigned, or why it has not.
    witnessed: Result<Option<Time>, Undecided>,
}

impl<'a> Audit<'a> {
    /// With neither [`Audit::trust`] nor [`Audit::pin`], the keys are the site's own word.
    pub fn new(site: &'a Site) -> Self {
        Self {
            site,
            trust: None,
            pin: None,
            witnesses: None,
            mirror: None,
            progress: Box::new(|_, _| {}),
            sightings: Sightings::default(),
        }
    }

    /// Requires that the site's key document extends this one.
    pub fn trust(mut self, trust: &'a Trust) -> Self {
        self.trust = Some(trust);
        self
    }

    /// Requires this pin in the site's key history.
    pub fn pin(mut self, pin: Pin) -> Self {
        self.pin = Some(pin);
        self
    }

    /// Requires that a quorum of these has cosigned all of the log, and gives a site 20 s to show that.
    pub fn witnesses(mut self, witnesses: &'a Witnesses) -> Self {
        self.witnesses = Some(witnesses);
        self
    }

    /// Keeps a copy in this folder. A later audit reads only what is new, requires that the log
    /// extends the copy, and keeps the evidence if it has forked.
    pub fn mirror(mut self, folder: &'a Path) -> Self {
        self.mirror = Some(folder);
        self
    }

    /// Is told from time to time how many new entries have been checked, and of how many.
    pub fn on_progress(mut self, progress: impl FnMut(u64, u64) + 'a) -> Self {
        self.progress = Box::new(progress);
        self
    }

    /// Runs the audit. If the site's files disagree, it reads them again past caches, for a few seconds.
    pub fn run(mut self) -> Result<Report, Error> {
        if self.trust.is_none() && self.pin.is_none() {
            self.site.require_authentic()?;
        }
        // Opened before the site is read, or another audit could put it ahead of what we have read.
        let mut mirror = self.mirror.map(Mirror::open).transpose()?;
        let held = mirror.as_ref().map_or(NoArchive.held(), Mirror::held);
        let Checked {
            published,
            last_entry_at,
            witnessed,
        } = until_files_agree(self.site, |site| self.attempt(site, mirror.as_mut()))?;
        let is_witnessed = matches!(witnessed, Ok(Some(_)));
        let unread_lists = match self.mirror {
            Some(folder) => mirror_lists::update(folder, self.site, &published, is_witnessed)?,
            None => Vec::new(),
        };

        let trusted = self.trust.and_then(|trust| trust.published().history());
        let known_statements = match trusted {
            Some(trusted) if held.statements == 0 => {
                trusted.shared_with(published.history()) as u64
            }
            _ => held.statements,
        };
        let known = mirror.as_ref().and_then(Mirror::saved_history).or(trusted);
        let known = known.map_or(Retractions::empty(), History::retractions);
        let new_retractions = published.history().retractions().news_to(known);
        Ok(Report {
            new_retractions: new_retractions.cloned().collect(),
            new_entries: published.head().size - held.head.size,
            known_statements,
            last_entry_at,
            witnessed_at: witnessed?,
            unread_lists,
            published,
        })
    }

    fn attempt(&mut self, site: &Site, mut mirror: Option<&mut Mirror>) -> Result<Checked, Error> {
        let published = self
            .sightings
            .read(site, self.mirror)?
            .into_published(site)?;
        if let Some(pin) = self.pin {
            pin.check(published.history()).map_err(Undecided::Pin)?;
        }
        let (published, witnessed) = self.find_witnessed(site, published)?;
        // The mirror looks first, so that it keeps the evidence of a fork that the trust would also refuse.
        if let Some(mirror) = &mut mirror {
            mirror.check_extended(site, &published)?;
        }
        if let Some(trust) = self.trust {
            published.key_document().check_follows(trust)?;
        }
        let last_entry_at = match mirror {
            None => audit_entries(site, &published, &mut NoArchive, &mut self.progress)?,
            Some(mirror) => {
                let last_entry_at = audit_entries(site, &published, mirror, &mut self.progress)?;
                mirror.commit(&published)?;
                last_entry_at
            }
        };
        Ok(Checked {
            published,
            last_entry_at,
            witnessed,
        })
    }

    /// Under a policy, the log to audit is the one that was cosigned. If there is none, the audit goes
    /// on, since a log that is not sound matters more.
    fn find_witnessed(
        &self,
        site: &Site,
        published: Published,
    ) -> Result<(Published, Result<Option<Time>, Undecided>), Error> {
        let Some(policy) = self.witnesses.map(Witnesses::policy) else {
            return Ok((published, Ok(None)));
        };
        if !policy.admits(published.history()) {
            return Ok((published, Err(Undecided::PolicyForOtherLogs)));
        }
        if !policy.needs_cosignatures() {
            return Ok((published, Ok(None)));
        }
        Ok(
            match witnessed::wait(site, &published, policy, self.mirror)? {
                Ok(found) => (published.under(found.checkpoint), Ok(Some(found.time))),
                Err(shortfall) => (published, Err(shortfall)),
            },
        )
    }
}
