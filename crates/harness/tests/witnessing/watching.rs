//! `signerctl log watch` tells each thing once, whatever stops in between.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use pith_signer_core::voucher::write_page;
use pith_signer_fixtures::{LOG_KEY, at};
use pith_signer_harness::{
    Conduct, Reply, Sandbox, Watcher, Witness, confirm_fork, documents, eventually, web_server,
};
use serde_json::Value;

use crate::registry::Registry;

#[test]
fn no_event_is_repeated_or_missed_across_restarts_and_outages() {
    let mut registry = Registry::start(&[String::new()], "");
    let site = registry.urls().remove(0);
    let first_key = registry.status(0)["active_key_id"]
        .as_str()
        .unwrap()
        .to_owned();
    let start = |registry: &Registry| Watcher::start(&registry.sandbox, &site, "--grace 1s");
    let watcher = start(&registry);
    watcher.wait_for("statement create");
    watcher.wait_for_metric("pith_watch_history_statements 1");
    let second = registry.ctl("log watch SITE --mirror watched");
    second.exits(1).says("another watcher");
    watcher.kill_at_rest(&registry.sandbox);

    // The mirror moves on without the watcher, as it would if that died just after an audit.
    registry.ctl("key rotate --now --yes").ok();
    registry.ctl("log audit SITE --mirror watched").ok();
    registry.stop(0);
    let watcher = start(&registry);
    watcher.wait_for("unreachable");
    watcher.kill_at_rest(&registry.sandbox);
    let watcher = start(&registry);
    watcher.wait_for_metric("pith_watch_condition{condition=\"unreachable\"} 1");
    registry.0.start(0);
    watcher.wait_for("cleared unreachable");
    registry
        .ctl(&format!("key revoke {first_key} --reason leaked --yes"))
        .ok();
    let revocation = watcher.wait_for("statement revoke");

    assert_eq!(revocation["key_id"], first_key);
    let story = [
        "statement create",
        "statement schedule",
        "statement activate",
        "unreachable",
        "cleared unreachable",
        "statement revoke",
    ];
    assert_eq!(watcher.story(), story);
    assert!(
        watcher
            .events()
            .iter()
            .zip(1..)
            .all(|(event, id)| event["id"] == id)
    );
}

#[test]
fn a_webhook_gets_each_event_in_order_once_it_is_back() {
    let registry = Registry::start(&[String::new()], "");
    let taken = Arc::new(Mutex::new(None::<Vec<Value>>));
    let url = web_server::serve({
        let taken = taken.clone();
        move |path, body| match &mut *taken.lock().unwrap() {
            Some(events) if path == "/hook/secret" => {
                events.push(serde_json::from_slice(body).unwrap());
                (204, Vec::new())
            }
            _ => (500, path.into()),
        }
    });
    registry
        .sandbox
        .write("webhook", format!("{url}/hook/secret\r\n"));
    let start = || {
        Watcher::start(
            &registry.sandbox,
            &registry.urls()[0],
            "--webhook-file webhook",
        )
    };
    let watcher = start();
    registry.ctl("key rotate --now --yes").ok();
    watcher.wait_for_metric("pith_watch_webhook_backlog 3");
    eventually("it warns", || {
        registry.sandbox.read("watcher.log").contains("HTTP 500")
    });
    assert!(!registry.sandbox.read("watcher.log").contains("secret"));
    watcher.kill_at_rest(&registry.sandbox);

    *taken.lock().unwrap() = Some(Vec::new());
    let watcher = start();
    watcher.wait_for_metric("pith_watch_webhook_backlog 0");
    assert_eq!(taken.lock().unwrap().clone().unwrap(), watcher.events());
}

#[test]
fn a_watcher_that_is_shown_two_branches_leaves_evidence_once() {
    let mut registry = Registry::with_a_copy("", "");
    registry.0.start(1);
    registry.sign(1);
    registry.sign_on(1, &documents::record(2), "other.json");
    let urls = registry.urls();
    let shown = Arc::new(Mutex::new(urls[0].clone()));
    let front = web_server::serve({
        let shown = shown.clone();
        move |path, _| {
            let url = format!("{}{path}", shown.lock().unwrap());
            Reply::fetch(&url, &[]).map_or((502, Vec::new()), |reply| (reply.status, reply.body))
        }
    });
    let watcher = Watcher::start(&registry.sandbox, &front, "");
    watcher.wait_for_metric("pith_watch_log_entries 2");
    *shown.lock().unwrap() = urls[1].clone();
    let fork = watcher.wait_for("fork");

    // That the first branch comes back does not undo it.
    registry.sign(3);
    *shown.lock().unwrap() = urls[0].clone();
    watcher.wait_for_metric("pith_watch_log_entries 3");
    registry.stop(1);
    assert_eq!(watcher.story(), ["statement create", "fork"]);
    registry.stop(0);
    confirm_fork(&registry.sandbox, &fork);
}

#[test]
fn a_lost_quorum_and_a_backdated_entry_are_told() {
    let witnesses = [Witness::start("north")];
    let registry = Registry::witnessed(1, &witnesses);
    registry.wait_until_witnessed();
    let options = "--keys keys.json --policy policy.txt --grace 1s";
    let watcher = Watcher::start(&registry.sandbox, &registry.urls()[0], options);
    watcher.wait_for_metric("pith_watch_witnessed_entries 1");
    eventually("the daemon counts them too", || {
        registry.metrics().contains("signerd_witnessed_entries 1")
    });
    witnesses[0].behave(Conduct::Answering(503, Vec::new()));
    registry.sign(1);
    watcher.wait_for("quorum_lost");

    // To a witness that is ten minutes ahead, the log's next entry is dated ten minutes back.
    witnesses[0].behave(Conduct::Ahead(Duration::from_secs(600)));
    watcher.wait_for("cleared quorum_lost");
    registry.sign(2);
    assert_eq!(watcher.wait_for("backdated")["log_index"], 2);
    assert_eq!(
        watcher.story()[..3],
        ["quorum_lost", "cleared quorum_lost", "backdated"]
    );
}

#[test]
fn a_log_that_is_quiet_or_dated_ahead_is_told() {
    let registry = Registry::start(&[String::new()], "");
    let watcher = Watcher::start(&registry.sandbox, &registry.urls()[0], "--stalled-after 3s");
    watcher.wait_for("stalled");
    eventually("it is seen to move again", || {
        registry.sign(1);
        watcher.story().contains(&"cleared stalled".into())
    });

    let sandbox = Sandbox::new();
    let mut ahead = pith_signer_fixtures::Registry::new();
    ahead.issue(1, "from the future", at(100 * 365 * 86_400));
    ahead.publish(&sandbox.path("site"));
    Watcher::start(&sandbox, "site", "").wait_for("dated_ahead");
}

#[test]
fn a_cosigned_checkpoint_of_another_branch_is_kept_and_hides_no_statement() {
    let sandbox = Sandbox::new();
    let mut log = pith_signer_fixtures::Registry::new();
    let mut other = pith_signer_fixtures::Registry::new();
    log.issue(1, "a", at(1));
    other.issue(1, "x", at(1));
    log.publish(&sandbox.path("site"));
    let listed = write_page(&[other.checkpoint(2, LOG_KEY)]);
    sandbox.write("site/log/witnessed/recent", listed);
    let watcher = Watcher::start(&sandbox, "site", "");
    confirm_fork(&sandbox, &watcher.wait_for("fork"));
    log.rotate(1, 2, 100);
    log.publish(&sandbox.path("site"));
    watcher.wait_for("statement activate");
}

#[test]
fn a_larger_cosigned_checkpoint_of_another_branch_is_kept_too() {
    let sandbox = Sandbox::new();
    let mut log = pith_signer_fixtures::Registry::new();
    let mut other = pith_signer_fixtures::Registry::new();
    log.issue(1, "a", at(1));
    other.issue(1, "x", at(1));
    other.issue(1, "y", at(2));
    other.publish(&sandbox.path("site"));
    log.publish(&sandbox.path("site"));
    let cosigned = other.checkpoint(3, LOG_KEY).to_string();
    sandbox.write("site/log/witnessed/checkpoint", cosigned);
    sandbox.write("policy.txt", Witness::policy(1, &[Witness::start("north")]));
    let watcher = Watcher::start(&sandbox, "site", "--policy policy.txt");
    confirm_fork(&sandbox, &watcher.wait_for("fork"));
}
