//! Posts each event as JSON, in order, until it has been taken.

use std::{path::Path, sync::Arc, thread, time::Duration};

use pith_signer_audit::{
    internal::Remote,
    watch::{Event, Journal, Sink},
};
use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Context, Exit, Result};
use serde_json::json;

const MAX_REPLY_BYTES: usize = 1 << 20;
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// A webhook's URL is often its password, so it comes from a file and is never shown.
pub fn read(path: &Path) -> Result<Remote> {
    let url = files::read_secret(path)?;
    Remote::new(url.trim(), MAX_REPLY_BYTES).or_exit(Exit::Usage, files::name(path))
}

pub fn start(webhook: Remote, journal: Arc<Journal>) -> Result<()> {
    let deliver_for_ever = move || {
        let mut pause = SHORTEST_PAUSE;
        loop {
            pause = match deliver(&webhook, &journal) {
                Ok(()) => SHORTEST_PAUSE,
                Err(cause) => {
                    if pause == SHORTEST_PAUSE {
                        terminal::note(format_args!(
                            "warning: the webhook {cause}. Its events are kept."
                        ));
                    }
                    LONGEST_PAUSE.min(2 * pause)
                }
            };
            thread::sleep(pause);
        }
    };
    let spawned = thread::Builder::new().spawn(deliver_for_ever);
    spawned
        .map(drop)
        .or_exit(Exit::Refused, "cannot start threads")
}

fn deliver(webhook: &Remote, journal: &Journal) -> Result<(), String> {
    for event in journal.undelivered(Sink::Webhook) {
        let reply = webhook.post("", "application/json", body(&event));
        let status = reply.map_err(|cause| cause.to_string())?.status;
        // Its text is left out, as an error page may repeat the URL.
        if !(200..300).contains(&status) {
            return Err(format!("answered HTTP {status}"));
        }
        let noted = journal.note_delivered(Sink::Webhook, &event);
        noted.map_err(|cause| format!("took an event, but {cause}"))?;
    }
    Ok(())
}

fn body(event: &Event) -> Vec<u8> {
    json!(event).to_string().into()
}
