//! The operator, who changes keys with `signerctl` while the faults go on.

use std::{sync::mpsc::Receiver, thread, time::Duration};

use pith_signer_audit::Site;
use pith_signer_client::Options;
use pith_signer_core::{digest::Digest, history::History};
use pith_signer_harness::Sandbox;

use crate::load::Load;

/// Each brings in one new key.
#[derive(Clone, Copy)]
pub enum Change {
    RollOverNow,
    RollOverInASecond,
    RevokeTheActiveKey,
}

/// Makes each change exactly once, however often its command fails.
pub fn operate(changes: Receiver<Change>, options: &Options, sites: &[String], load: &Load) {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("SIGNER_SERVER", options.servers.join(","));
    sandbox.set_env("SIGNER_TOKEN_FILE", options.token_file.as_ref().unwrap());
    let mut sites = sites.iter().cycle();
    for (change, keys_before) in changes.into_iter().zip(1..) {
        while !load.is_stopped() {
            if let Some(history) = sites.next().and_then(|site| history(site)) {
                let keys = history
                    .keys()
                    .iter()
                    .filter(|key| key.became_active())
                    .count();
                if keys > keys_before {
                    break;
                } else if keys == keys_before && history.next().is_none() {
                    let run = sandbox.run(&command(change, &history));
                    if run.code == 0 {
                        let pin: Digest = run.json()["pin"].as_str().unwrap().parse().unwrap();
                        load.evidence().pins.push(pin);
                    }
                }
            }
            thread::sleep(Duration::from_millis(250));
        }
    }
}

fn history(site: &str) -> Option<History> {
    let document = Site::at(site).ok()?.key_document().ok()?;
    Some(document.history().clone())
}

fn command(change: Change, history: &History) -> String {
    let action = match change {
        Change::RollOverNow => "rotate --now".into(),
        Change::RollOverInASecond => "rotate --in 1s --force".into(),
        Change::RevokeTheActiveKey => format!("revoke {} --reason drill", history.active().id),
    };
    format!(
        "signerctl --json key {action} --yes --expect-sequence {}",
        history.next_sequence()
    )
}
