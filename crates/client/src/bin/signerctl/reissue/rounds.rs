//! Reissues the corpus a group at a time, in rounds: rewrite, sign what was asked for, rewrite again.
//! Events go first, each after those that it refers to, and then the documents in their order.

use pith_signer_core::{
    digest::Digest,
    document::{Draft, Issued, Obstacle, Part},
    history::History,
    json::{Canonical, JsonError, Ordered},
};
use pith_signer_terminal::{self as terminal, Context, Exit, Failure, Result};
use pith_signer_verify::{Evidence, Policy, Trust, Verifier};
use rayon::prelude::*;

use super::{
    admission::not_valid,
    journal::Journal,
    plan::{Item, Plan},
    signing::{self, Drafts, Refusals},
};
use crate::daemon::Daemon;

const DAMAGED: &str = "the journal is damaged, so give --out a new folder";

pub struct Rounds<'a> {
    daemon: &'a Daemon,
    history: &'a History,
    journal: &'a Journal,
    plan: &'a Plan,
    /// With no log, as a reader who has only the key document.
    verifier: Verifier,
}

/// What one group has asked for.
struct Asked<'a> {
    rounds: &'a Rounds<'a>,
    drafts: Drafts,
    refusals: Refusals,
}

/// What a failure ends.
enum Ends {
    Document(Failure),
    Run(Failure),
}

impl<'a> Rounds<'a> {
    pub fn new(
        daemon: &'a Daemon,
        trust: &Trust,
        history: &'a History,
        journal: &'a Journal,
        plan: &'a Plan,
    ) -> Self {
        Self {
            daemon,
            history,
            journal,
            plan,
            verifier: Verifier::new(trust.clone(), Evidence::new(), Policy::default()),
        }
    }

    pub fn reissue_events(&self) -> Result<()> {
        let progress = terminal::progress(Some(self.plan.change_count()?));
        progress.set_message("signing events");
        loop {
            let events = self.plan.take_ready_events()?;
            if events.is_empty() {
                return Ok(());
            }
            for (event, reissued) in events.iter().zip(self.reissue(&events)?) {
                match reissued {
                    Ok(text) => self.plan.set_new_digest(event.name, digest_in(&text)?)?,
                    Err(failure) => self.plan.refuse_holders(event.name, &failure)?,
                }
            }
            self.plan.follow_refusals()?;
            progress.inc(events.len() as u64);
        }
    }

    pub fn reissue_documents(&self) -> Result<()> {
        let progress = terminal::progress(Some(self.plan.document_count()?));
        progress.set_message("signing documents");
        let mut last = 0;
        loop {
            let documents = self.plan.documents_after(last)?;
            if documents.is_empty() {
                return self.plan.follow_refusals();
            }
            let verifier = &self.verifier;
            let reissued = self.reissue(&documents)?.into_par_iter().with_max_len(8);
            let checked = reissued.map(|text| verified(text?, verifier));
            for (document, text) in documents.iter().zip(checked.collect::<Vec<_>>()) {
                match text {
                    Ok(text) => self.plan.set_reissued(document.name, &text)?,
                    Err(failure) => self.plan.refuse(document.name, &failure)?,
                }
                last = document.name;
            }
            progress.set_position(last.unsigned_abs());
        }
    }

    /// Each item's new text, or why it has none. A round signs one more level of nesting.
    fn reissue<Name>(&self, group: &[Item<Name>]) -> Result<Vec<Result<String>>> {
        let mut outcomes = vec![None; group.len()];
        let mut asked = Asked {
            rounds: self,
            drafts: Drafts::new(),
            refusals: Refusals::new(),
        };
        while outcomes.iter().any(Option::is_none) {
            for (item, outcome) in group.iter().zip(&mut outcomes) {
                if outcome.is_some() {
                    continue;
                }
                *outcome = match self.rewrite(&item.text, &mut asked) {
                    Ok(text) => text.map(Ok),
                    Err(Ends::Document(failure)) => Some(Err(failure)),
                    Err(Ends::Run(failure)) => return Err(failure),
                };
            }
            let drafts = std::mem::take(&mut asked.drafts);
            let key = self.history.active();
            signing::sign(self.daemon, key, drafts, self.journal, &mut asked.refusals)?;
        }
        Ok(outcomes.into_iter().flatten().collect())
    }

    fn rewrite(&self, text: &str, asked: &mut Asked) -> Result<Option<String>, Ends> {
        let keys = self.history.keys();
        let ordered = Ordered::parse(text)?;
        let part = Part::of(ordered.root(), keys)?;
        part.reissue(keys, self.history.active(), asked)
    }
}

impl Issued for Asked<'_> {
    type Error = Ends;

    fn new_digest(&mut self, event: Digest) -> Result<Option<Digest>, Ends> {
        self.rounds.plan.new_digest(event).map_err(Ends::Run)
    }

    fn signed(&mut self, draft: Draft) -> Result<Option<Ordered>, Ends> {
        let key = self.rounds.history.active().fingerprint().to_string();
        // Canonical, since two copies of an event may order their members differently.
        let canonical = Canonical::parse(&draft.text)?;
        let name = Digest::of_parts(&[key.as_bytes(), canonical.as_str().as_bytes()]);
        if let Some(failure) = self.refusals.get(&name) {
            return Err(Ends::Document(failure.clone()));
        }
        let Some(answer) = self.rounds.journal.answer(name).map_err(Ends::Run)? else {
            self.drafts.entry(name).or_insert(draft);
            return Ok(None);
        };
        let answer = Ordered::parse(&answer).or_exit(Exit::Refused, DAMAGED);
        answer.map(Some).map_err(Ends::Run)
    }
}

impl From<Obstacle> for Ends {
    fn from(obstacle: Obstacle) -> Self {
        Self::Document(Exit::Refused.because(obstacle))
    }
}

impl From<JsonError> for Ends {
    fn from(error: JsonError) -> Self {
        Self::Document(Exit::Refused.because(format_args!("it cannot be rewritten: {error}")))
    }
}

fn verified(text: String, verifier: &Verifier) -> Result<String> {
    let verdict = verifier.verify(&text);
    if !verdict.is_valid() {
        return Err(not_valid("it would not verify once reissued", &verdict));
    }
    Ok(text)
}

/// The digest that a signed event states.
fn digest_in(event: &str) -> Result<Digest> {
    let event = Ordered::parse(event).or_exit(Exit::Refused, DAMAGED)?;
    let event = event.root().object();
    let stated = event.and_then(|event| event.text("content_sha256"));
    let digest = stated.unwrap_or_default().parse();
    digest.or_exit(Exit::Refused, DAMAGED)
}
