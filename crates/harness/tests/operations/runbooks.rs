//! The runbooks, run as they are written.

use pith_signer_client::Options;
use pith_signer_core::time::Time;
use pith_signer_harness::{eventually, manual::blocks};

use crate::{
    calls::{OK, connect, sign, small_record, try_signing},
    registry::{PLAIN, Registry, SETTINGS, plain_client, token_caller},
    restore::with_a_past,
};

#[test]
fn the_runbook_for_a_leaked_token_shuts_it_out_and_cuts_off_what_it_signed() {
    let [issue, reload, review, revoke, check] = &blocks("docs/runbooks/leaked-token.md")[..]
    else {
        panic!("the runbook's steps have changed");
    };
    let registry = Registry::new(&(PLAIN.to_owned() + &token_caller("builder", "record")));
    let daemon = registry.serve();
    let before = registry.sign(0..1).ok();
    let thief = plain_client(&daemon, "builder");
    let stolen = sign(&thief, small_record()).unwrap();
    let since: Time = stolen.signed_at.parse().unwrap();
    let run = |step: &str| {
        registry
            .shell(&format!(
                "PID={} SINCE={since} KEY_ID={}\n{step}",
                daemon.id(),
                stolen.key_id
            ))
            .ok()
    };

    registry.write(SETTINGS, PLAIN.to_owned() + &run(issue).stdout);
    run(reload);
    eventually("the leaked token is shut out", || {
        try_signing(&thief) == "UNAUTHENTICATED"
    });
    run(review).says(&data_encoding::HEXLOWER.encode(&stolen.sha256));
    run(revoke);
    run(check);

    let server = format!("http://{}", daemon.grpc.as_ref().unwrap());
    assert_eq!(
        try_signing(&connect(
            Options::new(&server).with_token(registry.read("builder-new.token"))
        )),
        OK
    );
    let verify = format!("signerctl verify - --keys {0} --log {0}", daemon.url);
    registry.run_with_input(&verify, before.stdout).ok();
    registry
        .run_with_input(&verify, stolen.document_json)
        .exits(1);
}

#[test]
fn the_runbook_for_a_restore_continues_the_published_log() {
    let [back_up, set_aside, restore, check, audit, recover] =
        &blocks("docs/runbooks/restore.md")[..]
    else {
        panic!("the runbook's steps have changed");
    };
    let registry = Registry::recoverable();
    with_a_past(&registry);
    let daemon = registry.serve();
    registry
        .shell(&format!("SITE={}\n{back_up}", daemon.url))
        .ok();
    registry.sign(600..610).ok();
    registry.mirror(&daemon, "mirror").ok();
    drop(daemon);

    registry
        .shell(&[set_aside, restore, check].map(String::as_str).concat())
        .ok()
        .says("caught up at 611 entries");
    let daemon = registry.serve();
    registry.sign(610..611).ok();
    registry
        .shell(&format!("SITE={}\n{audit}", daemon.url))
        .ok()
        .says("612 entries (1 new)");
    daemon.stop();

    registry.lose_data_folder();
    registry.run("signerd restore signer.backup").ok();
    registry.shell(recover).ok();
    let _daemon = registry.serve();
    registry.sign(0..1).ok();
}
