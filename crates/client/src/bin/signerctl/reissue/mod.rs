//! `signerctl reissue`. A run verifies everything, signs what may be signed, and only then writes its
//! results. Signatures are the only thing that it remembers, so resuming is running again.

mod admission;
mod database;
mod journal;
mod plan;
mod refusals;
mod results;
mod rounds;
mod signing;

use std::path::PathBuf;

use clap::Args;
use pith_signer_core::history::History;
use pith_signer_terminal::{self as terminal, Exit, Result, fail};
use pith_signer_verify::Trust;

use self::{journal::Journal, plan::Plan, results::Folder, rounds::Rounds};
use crate::{cli::Connection, daemon::Daemon, output::Output, sources::daemon_trust};

/// How often a run starts, if the key history changes under it each time.
const MAX_ATTEMPTS: usize = 4;
const RETRACTED_MEANWHILE: &str = "warning: signatures were retracted during this run, which may have signed the same documents again.\n\
                                   Those are left out of the results, but the log shows their new signatures: run `log retract --digest` on them once more.";

#[derive(Args)]
pub struct Arguments {
    /// The whole corpus of signed records, events and bundles: one, an array, JSON Lines or a stream; - is stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The registry's site or a mirror. Every old signature must be in its log
    #[arg(long, value_name = "URL|DIR")]
    log: PathBuf,
    /// The folder for documents.jsonl, ids.jsonl and refused.jsonl. To resume, give the same one
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

struct Run<'a> {
    connection: &'a Connection,
    arguments: &'a Arguments,
    daemon: Daemon,
    folder: Folder,
    /// Before the journal, so that its file is removed while the lock is held.
    plan: Plan,
    journal: Journal,
}

pub fn run(connection: &Connection, arguments: &Arguments, output: Output) -> Result<Exit> {
    let daemon = Daemon::connect(connection)?;
    let mut trust = daemon_trust(&daemon)?;
    let folder = Folder::open(&arguments.out)?;
    // The journal's lock covers the whole folder, so it is opened first.
    let journal = Journal::open(&folder.journal())?;
    let plan = Plan::create(&folder.plan())?;
    admission::read(&arguments.files, &plan)?;
    let run = Run {
        connection,
        arguments,
        daemon,
        folder,
        plan,
        journal,
    };
    for _ in 0..MAX_ATTEMPTS {
        let attempt = run.attempt(&trust);
        let latest = match daemon_trust(&run.daemon) {
            Ok(latest) => latest,
            Err(failure) => return attempt.and(Err(failure)),
        };
        let (before, now) = (history(&trust)?, history(&latest)?);
        let has_new_list = now.retractions().hash() != before.retractions().hash();
        if now.pin() == before.pin() && !has_new_list {
            attempt?;
            return run.finish(before, output);
        }
        terminal::note("the key document has changed, so every document is checked again");
        if has_new_list {
            terminal::note(RETRACTED_MEANWHILE);
        }
        trust = latest;
    }
    fail!(
        Refused,
        "the registry's keys keep changing, and nothing was written; run the same command when they have settled"
    )
}

impl Run<'_> {
    fn attempt(&self, trust: &Trust) -> Result<()> {
        let history = history(trust)?;
        let verifier = admission::verifier(trust, &self.arguments.log, self.connection)?;
        admission::admit(&verifier, history, &self.plan)?;
        let earlier = self.journal.finished()?;
        if earlier != Some(self.plan.identity(history.active())) {
            self.folder.require_no_results()?;
        }
        let rounds = Rounds::new(&self.daemon, trust, history, &self.journal, &self.plan);
        rounds.reissue_events()?;
        rounds.reissue_documents()
    }

    fn finish(&self, history: &History, output: Output) -> Result<Exit> {
        let active = history.active();
        self.journal.finish(self.plan.identity(active))?;
        self.folder.write(&self.plan, active, output)
    }
}

fn history(trust: &Trust) -> Result<&History> {
    let Some(history) = trust.published().history() else {
        fail!(
            Unreachable,
            "the server has no key history, so it does not answer as signerd does; check --server"
        );
    };
    Ok(history)
}
