//! Stopping the daemon under load, kindly and not.

use std::time::Duration;

use crate::{load::Load, registry::Registry};

fn impatient_load(registry: &Registry) -> Load {
    let load = Load::start(
        registry.daemon.client().retrying_for(Duration::ZERO),
        32,
        Duration::ZERO,
    );
    load.wait_for_more(200);
    load
}

#[tokio::test(flavor = "multi_thread")]
async fn sigterm_answers_every_call_that_was_logged() {
    let registry = Registry::trial();
    let load = impatient_load(&registry);
    registry.daemon.stop();
    let outcome = load.stop().await;
    let registry = Registry::start(registry.sandbox, "signerd dev");
    assert_eq!(
        registry.log_size(),
        1 + outcome.received.len() as u64,
        "{:?}",
        outcome.errors
    );
    outcome.assert_logged(&registry);
}

#[tokio::test(flavor = "multi_thread")]
async fn every_received_signature_is_in_the_log_after_kill_9() {
    let mut registry = Registry::trial();
    for _ in 0..3 {
        let load = impatient_load(&registry);
        drop(registry.daemon);
        let outcome = load.stop().await;
        assert!(!outcome.errors.is_empty(), "no call was under way");
        registry = Registry::start(registry.sandbox, "signerd dev");
        outcome.assert_logged(&registry);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn library_clients_see_no_error_across_a_restart() {
    let mut registry = Registry::trial();
    let load = Load::start(registry.daemon.client(), 16, Duration::from_millis(10));
    for kindly in [true, false] {
        load.wait_for_more(100);
        if kindly {
            registry.daemon.stop();
        } else {
            drop(registry.daemon);
        }
        registry = Registry::start(registry.sandbox, "signerd dev");
    }
    load.wait_for_more(100);
    let outcome = load.stop().await;
    assert!(outcome.errors.is_empty(), "{:?}", outcome.errors);
    outcome.assert_logged(&registry);
}
