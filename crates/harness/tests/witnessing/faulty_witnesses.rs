//! A witness that fails costs its own cosignature, and nothing else.

use std::sync::mpsc;

use pith_signer_harness::{Conduct, Witness, free_port, web_server};

use crate::registry::Registry;

#[test]
fn each_fault_is_named_with_its_remedy_while_the_others_cosign() {
    let witnesses = Witness::three();
    let registry = Registry::witnessed(2, &witnesses);
    let (visits, visited) = mpsc::channel();
    let elsewhere = web_server::serve(move |_, _| {
        visits.send(()).unwrap();
        (200, Vec::new())
    });
    let answering = |status, body: &str| Conduct::Answering(status, body.into());
    let faults = [
        (Conduct::Lying, "sent no good cosignature by its key; check"),
        (answering(403, "who?"), "ask its operator to add"),
        (answering(200, &"x".repeat(1 << 20)), "a reply of over"),
        (answering(409, "999999\n"), "has cosigned 999999 entries"),
        (answering(409, "-1"), "does not extend"),
        (answering(307, &elsewhere), "HTTP 307"),
        (answering(500, "\u{1b}[2Jgone"), "\\\\u001b[2Jgone"),
        (Conduct::Hanging, "does not answer within 5 s; check"),
    ];
    for ((conduct, words), number) in faults.into_iter().zip(1..) {
        witnesses[0].behave(conduct);
        registry.sign(number);
        registry.wait_for_problem(0, words);
        registry.wait_until_witnessed();
        registry.witnessed_at(&format!("{number}.json"), "--log SITE");
        let metrics = registry.metrics();
        assert!(
            metrics.contains("signerd_witness_up{witness=\"north\"} 0"),
            "{metrics}"
        );
        assert!(metrics.contains("signerd_witness_quorum 1"), "{metrics}");
    }
    assert!(visited.try_recv().is_err());

    witnesses[0].behave(Conduct::Honest);
    registry.wait_until_well();
    assert!(
        registry
            .metrics()
            .contains("signerd_witness_up{witness=\"north\"} 1")
    );
}

#[test]
fn with_every_witness_down_the_daemon_signs_and_says_so() {
    let mut witnesses = Witness::three();
    for witness in &mut witnesses {
        witness.url = format!("http://user:secret@127.0.0.1:{}/?secret", free_port());
    }
    let registry = Registry::witnessed(2, &witnesses);
    registry.wait_for_problem(0, "too few witnesses cosign");
    registry.sign(1);
    let status = registry.ctl("status").ok().says("cannot be reached");
    assert!(!status.stdout.contains("secret") && !registry.daemon(0).log().contains("secret"));
    assert!(registry.metrics().contains("signerd_witness_quorum 0"));
    assert_eq!(registry.daemon(0).probe("/readyz").status, 200);
    assert_eq!(
        registry.daemon(0).get("/log/witnessed/checkpoint").status,
        404
    );
}
