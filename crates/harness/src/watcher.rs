//! A running `signerctl log watch`. It is killed when it is dropped.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::Child,
};

use crate::{Reply, Sandbox, eventually, free_port};
use serde_json::Value;

pub struct Watcher {
    child: Child,
    events: PathBuf,
    metrics: String,
}

impl Watcher {
    /// It adds to `events.jsonl`, and keeps its mirror in `watched`.
    pub fn start(sandbox: &Sandbox, site: &str, options: &str) -> Self {
        let metrics = format!("127.0.0.1:{}", free_port());
        let line = format!(
            "signerctl --json log watch {site} --mirror watched --every 1s --metrics {metrics} {options}"
        );
        let events = sandbox.path("events.jsonl");
        let output = File::options().create(true).append(true).open(&events);
        let mut command = sandbox.command(&line);
        command.stdout(output.unwrap());
        command.stderr(File::create(sandbox.path("watcher.log")).unwrap());
        let watcher = Self {
            child: command.spawn().unwrap(),
            events,
            metrics: format!("http://{metrics}/metrics"),
        };
        watcher.wait_for_metric("pith_watch_log_entries");
        watcher
    }

    /// Those of earlier runs too.
    pub fn events(&self) -> Vec<Value> {
        let text = fs::read_to_string(&self.events).unwrap();
        let whole = text
            .split_inclusive('\n')
            .filter(|line| line.ends_with('\n'));
        whole
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }

    /// Each event's name, and after it a statement's action or the condition that is cleared.
    pub fn story(&self) -> Vec<String> {
        let tell = |event: &Value| {
            let words = ["event", "action", "condition"].map(|name| event[name].as_str());
            words.into_iter().flatten().collect::<Vec<_>>().join(" ")
        };
        self.events().iter().map(tell).collect()
    }

    /// Waits for a line of [`Watcher::story`], and gives its event.
    #[track_caller]
    pub fn wait_for(&self, line: &str) -> Value {
        let position = || self.story().iter().position(|told| told == line);
        eventually(&format!("the watcher tells of {line}"), || {
            position().is_some()
        });
        self.events().remove(position().unwrap())
    }

    #[track_caller]
    pub fn wait_for_metric(&self, line: &str) {
        eventually(&format!("the watcher's metrics have {line}"), || {
            Reply::fetch(&self.metrics, &[]).is_ok_and(|reply| reply.text().contains(line))
        });
    }

    /// Kills it between two deliveries, since a crash during one may repeat it.
    pub fn kill_at_rest(self, sandbox: &Sandbox) {
        eventually("all that is printed is noted", || {
            let journal: Value =
                serde_json::from_str(&sandbox.read("watched/watch/journal.json")).unwrap();
            journal["printed"] == journal["last_id"]
        });
    }
}

impl Drop for Watcher {
    /// As `kill -9`.
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Runs the command with which an event says that anyone can check its evidence.
#[track_caller]
pub fn confirm_fork(sandbox: &Sandbox, event: &Value) {
    let message = event["message"].as_str().unwrap();
    let (_, command) = message.split_once("offline: ").unwrap();
    sandbox.run(command).exits(1).says("the log has forked");
}
