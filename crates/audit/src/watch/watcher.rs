//! One round of watching: an audit into the mirror, and the events that follow from it.

use std::{collections::BTreeSet, path::PathBuf, sync::Arc, time::Duration};

use pith_signer_core::{
    digest::Digest,
    history::History,
    json::Canonical,
    pin::Pin,
    retractions::Group,
    time::{Time, describe},
    witness::WitnessPolicy,
};
use pith_signer_verify::{Trust, Witnesses};
use serde_json::json;

use super::{
    conditions::{Condition, Onsets},
    journal::{Journal, Memory},
    quorum::{self, Lag},
};
use crate::{
    audit::Audit,
    error::{Error, Undecided},
    evidence::{how_to_check, known_forks},
    published::KeyDocument,
    report::{Report, Retraction, Statement},
    retry::until_files_agree,
    site::Site,
    witnessed,
};

pub struct Settings {
    pub site: Site,
    pub mirror: PathBuf,
    pub trust: Option<Trust>,
    pub pin: Option<Pin>,
    pub witnesses: Option<Witnesses>,
    /// How long an outage, a stale file or a missing quorum may last before it is told.
    pub grace: Duration,
    pub stalled_after: Duration,
    pub has_webhook: bool,
}

pub struct Watcher {
    pub(super) settings: Settings,
    journal: Arc<Journal>,
    onsets: Onsets,
    lag: Lag,
    /// The last audit that found the log sound, and when.
    sound: Option<(Report, Time)>,
    /// Why the latest one did not.
    failure: Option<Error>,
    /// A fork that has left no evidence to move away, and so holds until a restart.
    has_unkept_fork: bool,
}

impl Watcher {
    pub fn open(settings: Settings) -> Result<Self, Error> {
        if settings.trust.is_none() && settings.pin.is_none() {
            settings.site.require_authentic()?;
        }
        let known = || already_known(&settings);
        let journal = Journal::open(&settings.mirror, settings.has_webhook, known)?;
        Ok(Self {
            journal: journal.into(),
            onsets: Onsets::new(settings.grace),
            lag: Lag::default(),
            sound: None,
            failure: None,
            has_unkept_fork: false,
            settings,
        })
    }

    pub fn journal(&self) -> &Arc<Journal> {
        &self.journal
    }

    pub fn last_sound(&self) -> Option<&(Report, Time)> {
        self.sound.as_ref()
    }

    pub fn failure(&self) -> Option<&Error> {
        self.failure.as_ref()
    }

    /// The size and time of the latest checkpoint that was seen to meet the policy.
    pub fn witnessed(&self) -> Option<(u64, Time)> {
        self.journal.memory().witnessed
    }

    /// It fails only if the journal cannot be written. An audit takes a while, so it is given a clock.
    pub fn round(&mut self, clock: impl Fn() -> Time) -> Result<(), Error> {
        let outcome = self.audit().and_then(|report| {
            self.note_sound(&report, clock())?;
            self.sound = Some((report, clock()));
            self.watch_witnesses(clock())
        });
        let now = clock();
        self.failure = outcome.err();
        let forks = known_forks(&self.settings.mirror);
        let is_fork = self.failure.as_ref().map(Condition::of) == Some(Condition::Fork);
        self.has_unkept_fork |= is_fork && forks.is_empty();
        // An audit can fail after the mirror has moved on.
        let mirrored = self
            .failure
            .as_ref()
            .and_then(|_| mirrored_keys(&self.settings));
        self.journal.update(|memory| match &self.failure {
            Some(error) => {
                if let Some(document) = &mirrored {
                    tell_news(document.history(), memory, now);
                }
                tell_failure(&mut self.onsets, memory, now, error);
            }
            None => {
                for condition in Condition::OF_AN_AUDIT {
                    self.onsets.end(condition, memory, now);
                }
                // That the log extends the mirror again does not undo a fork.
                let earlier = forks.first().map(|folder| {
                    format!("an earlier audit found a fork. {}", how_to_check(folder))
                });
                if !self.has_unkept_fork {
                    Condition::Fork.set(memory, now, earlier);
                }
            }
        })
    }

    /// For a fork that was found between rounds.
    pub(super) fn note_fork(&mut self, fork: &Error, now: Time) -> Result<(), Error> {
        self.journal
            .update(|memory| tell_failure(&mut self.onsets, memory, now, fork))
    }

    fn audit(&self) -> Result<Report, Error> {
        let mut audit = Audit::new(&self.settings.site).mirror(&self.settings.mirror);
        if let Some(trust) = &self.settings.trust {
            audit = audit.trust(trust);
        }
        if let Some(pin) = self.settings.pin {
            audit = audit.pin(pin);
        }
        audit.run()
    }

    fn note_sound(&mut self, report: &Report, now: Time) -> Result<(), Error> {
        self.journal.update(|memory| {
            tell_news(report.published.history(), memory, now);
            Condition::DatedAhead.set(memory, now, report.dated_ahead(now));
            match report.unread_lists().first() {
                Some(error) => self
                    .onsets
                    .note(Condition::ListsUnreadable, memory, now, error),
                None => self.onsets.end(Condition::ListsUnreadable, memory, now),
            }
        })
    }

    /// After an audit that found the log sound. A fresh quorum shows that a quiet log is alive.
    fn watch_witnesses(&mut self, now: Time) -> Result<(), Error> {
        let policy = self.settings.witnesses.as_ref().map(Witnesses::policy);
        if let Some(policy) = policy.filter(|policy| policy.needs_cosignatures()).cloned() {
            self.watch_quorum(&policy, now)?;
        }
        let last_entry_at = self.sound.as_ref().map(|(report, _)| report.last_entry_at);
        let witnessed_at = self.witnessed().map(|(_, time)| time);
        let last_sign_of_life = last_entry_at.max(witnessed_at).unwrap_or(now);
        let quiet = now.since(last_sign_of_life);
        let stalled = (quiet > self.settings.stalled_after).then(|| {
            format!(
                "the log has shown nothing new for {}: the registry is idle, or the site serves an old copy",
                describe(quiet)
            )
        });
        self.journal
            .update(|memory| Condition::Stalled.set(memory, now, stalled))
    }

    fn watch_quorum(&mut self, policy: &WitnessPolicy, now: Time) -> Result<(), Error> {
        let Some((Report { published, .. }, _)) = &self.sound else {
            return Ok(());
        };
        let Settings { site, mirror, .. } = &self.settings;
        let size = published.head().size;
        let newest = if policy.admits(published.history()) {
            until_files_agree(site, |site| {
                witnessed::newest(site, published, policy, Some(mirror))
            })?
        } else {
            Err(Undecided::PolicyForOtherLogs)
        };
        let latest = newest.as_ref().ok();
        let latest = latest.map(|found| (found.checkpoint.head().size, found.time));
        let backdated = quorum::find_backdated(mirror, published, policy, &self.journal.memory())?;
        let lag = self.lag.note(size, latest, now);
        let covers_all = latest.is_some_and(|(covered, _)| covered >= size);
        self.journal.update(|memory| {
            backdated.iter().for_each(|entry| entry.tell(memory, now));
            memory.dated = size;
            let has_advanced =
                latest.map(|(size, _)| size) > memory.witnessed.map(|(size, _)| size);
            memory.witnessed = memory.witnessed.max(latest);
            if lag > self.settings.grace {
                Condition::QuorumLost.raise(memory, now, lost_quorum(&newest, size));
            } else if covers_all || has_advanced {
                Condition::QuorumLost.clear(memory, now);
            }
        })
    }
}

fn mirrored_keys(settings: &Settings) -> Option<KeyDocument> {
    Site::in_folder(&settings.mirror).key_document().ok()
}

/// Those of the mirror or, for a new one, of the trusted keys.
fn already_known(settings: &Settings) -> BTreeSet<Digest> {
    let mirrored = mirrored_keys(settings);
    let mirrored = mirrored.as_ref().map(|document| document.history());
    let trusted = settings.trust.as_ref();
    let history = mirrored.or(trusted.and_then(|trust| trust.published().history()));
    let statements = history.map_or(&[][..], History::statements).iter();
    let groups = history
        .into_iter()
        .flat_map(|history| &history.retractions().list().groups);
    let statements = statements.map(|signed| signed.statement.hash());
    statements.chain(groups.map(hash_of)).collect()
}

fn hash_of(group: &Group) -> Digest {
    Canonical::of(group).root().digest()
}

fn tell_news(history: &History, memory: &mut Memory, now: Time) {
    for signed in history.statements() {
        if memory.told.insert(signed.statement.hash()) {
            let statement = Statement(&signed.statement);
            let details = json!({
                "sequence": statement.sequence(),
                "action": statement.action(),
                "key_id": statement.key_id(),
            });
            memory.add_event(now, "statement", &statement.to_string(), details);
        }
    }
    for group in &history.retractions().list().groups {
        if memory.told.insert(hash_of(group)) {
            let retraction = Retraction(group, history);
            let details = json!({ "key_id": retraction.key_id(), "count": group.digests.len() });
            memory.add_event(now, "retraction", &retraction.to_string(), details);
        }
    }
}

fn tell_failure(onsets: &mut Onsets, memory: &mut Memory, now: Time, error: &Error) {
    if let Error::Misbehaviour(misbehaviour) = error
        && let Some(folder) = misbehaviour.evidence()
    {
        let message = format!("{error}. {}", how_to_check(folder));
        return Condition::Fork.raise(memory, now, message);
    }
    onsets.note(Condition::of(error), memory, now, error);
}

fn lost_quorum(newest: &Result<witnessed::Witnessed, Undecided>, size: u64) -> String {
    match newest {
        Err(shortfall) => shortfall.to_string(),
        Ok(found) => format!(
            "the last quorum is from {}, for {} of the log's {size} entries: the witnesses are down, or the log shows them another view",
            found.time,
            found.checkpoint.head().size
        ),
    }
}
