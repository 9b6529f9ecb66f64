//! `signerctl log watch`. One thread audits, cosigns and prints, so none of those can race another.

mod metrics;
mod server;
mod webhook;
mod witness;

use std::{
    sync::{Arc, mpsc},
    time::{Duration, Instant, SystemTime},
};

use pith_signer_audit::watch::{Cosigner, Settings, Sink, Watcher, WitnessState};
use pith_signer_core::time::Time;
use pith_signer_terminal::{self as terminal, Result, fail};
use serde_json::json;

use self::{metrics::Metrics, server::Servers, witness::Asked};
use crate::{cli, output::Output, sources};

/// Anyone can ask a witness, and must not keep it auditing without a pause.
const PAUSE_BETWEEN_ASKED_ROUNDS: Duration = Duration::from_millis(250);
const MAX_WAITING_REQUESTS: usize = 16;

struct Watch {
    watcher: Watcher,
    cosigner: Option<Cosigner>,
    metrics: Arc<Metrics>,
    output: Output,
    /// When the last round began, and when it ended.
    round: (Instant, Instant),
    /// Why the last round failed, as it was said.
    failure: Option<String>,
}

pub fn run(connection: &cli::Connection, arguments: &cli::Watch, output: Output) -> Result<()> {
    if arguments.every.is_zero() {
        fail!(Usage, "--every is at least 1s");
    }
    let webhook = arguments
        .webhook_file
        .as_deref()
        .map(webhook::read)
        .transpose()?;
    let key = arguments
        .witness_key
        .as_deref()
        .map(witness::read_key)
        .transpose()?;
    let keys = arguments.keys.as_deref();
    let watcher = Watcher::open(Settings {
        site: sources::site(&arguments.log, connection)?,
        mirror: arguments.mirror.clone(),
        trust: keys
            .map(|keys| sources::trust(keys, connection))
            .transpose()?,
        pin: arguments.trust,
        witnesses: sources::witnesses(arguments.policy.as_deref())?,
        grace: arguments.grace,
        stalled_after: arguments.stalled_after,
        has_webhook: webhook.is_some(),
    })?;
    let metrics = Arc::new(Metrics::new(watcher.journal().clone()));
    let (requests, asked) = mpsc::sync_channel(MAX_WAITING_REQUESTS);
    let servers = Servers::new()?;
    if let Some(address) = arguments.metrics {
        let address = servers.serve(address, "--metrics", metrics::routes(metrics.clone()))?;
        terminal::note(format_args!("Metrics are at http://{address}/metrics"));
    }
    let mut cosigner = None;
    if let Some((key, address)) = key.zip(arguments.listen) {
        let beside_key = arguments.witness_key.as_deref().map(WitnessState::beside);
        let state_file = arguments
            .witness_state
            .clone()
            .or(beside_key)
            .unwrap_or_default();
        let public = key.public.clone();
        let sign = Box::new(move |message: &[u8]| key.private.sign(message));
        cosigner = Some(Cosigner::open(public.clone(), sign, &state_file)?);
        let routes = witness::routes(requests.clone(), state_file);
        let address = servers.serve(address, "--listen", routes)?;
        terminal::note(format_args!("Witnessing at http://{address} as {public}"));
    }
    if let Some(webhook) = webhook {
        webhook::start(webhook, watcher.journal().clone())?;
    }
    let mut watch = Watch {
        watcher,
        cosigner,
        metrics,
        output,
        round: (Instant::now(), Instant::now()),
        failure: None,
    };
    watch.print_events()?;
    watch.hold_round()?;
    loop {
        let wait = arguments.every.saturating_sub(watch.round.1.elapsed());
        // With no time left, a round comes before any request.
        match (!wait.is_zero()).then(|| asked.recv_timeout(wait)) {
            Some(Ok(asked)) => watch.answer(asked)?,
            _ => watch.hold_round()?,
        }
    }
}

fn now() -> Time {
    Time::of(SystemTime::now())
}

impl Watch {
    fn hold_round(&mut self) -> Result<()> {
        let began = Instant::now();
        self.watcher.round(now)?;
        Cosigner::follow_up(&mut self.watcher, now())?;
        self.round = (began, Instant::now());

        // An event waits until trouble has lasted. Whoever has just started this wants to know now.
        let failure = self.watcher.failure().map(ToString::to_string);
        if let Some(cause) = failure.as_ref().filter(|_| self.failure.is_none()) {
            terminal::note(format_args!(
                "warning: the audit failed, and is tried again: {cause}"
            ));
        }
        self.failure = failure;
        self.report()
    }

    fn answer(&mut self, asked: Asked) -> Result<()> {
        let (began, ended) = self.round;
        let needs_a_round = Cosigner::needs_a_round(&self.watcher, &asked.request.checkpoint);
        if needs_a_round && began < asked.at {
            std::thread::sleep(PAUSE_BETWEEN_ASKED_ROUNDS.saturating_sub(ended.elapsed()));
            self.hold_round()?;
        }
        if let Some(cosigner) = &mut self.cosigner {
            let answer = cosigner.answer(&mut self.watcher, &asked.request, now())?;
            self.metrics.count(&answer);
            // The log may have stopped waiting.
            let _ = asked.reply.send(answer);
        }
        self.report()
    }

    fn report(&self) -> Result<()> {
        self.metrics.update(&self.watcher, self.cosigner.as_ref());
        self.print_events()
    }

    fn print_events(&self) -> Result<()> {
        let journal = self.watcher.journal();
        for event in journal.undelivered(Sink::Output) {
            self.output.print(&event, json!(event))?;
            journal.note_delivered(Sink::Output, &event)?;
        }
        Ok(())
    }
}
