//! The runbooks, run as they are written.

use pith_signer_harness::manual::blocks;

use crate::{registry::Registry, restore::with_a_past};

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
