//! The daemon has its checkpoints cosigned, and verifiers count the cosignatures.

use pith_signer_core::log::{Checkpoint, Proof};
use pith_signer_harness::{Conduct, Postgres, Witness, documents, eventually};
use rustix::process::Signal;

use crate::registry::{Registry, WITNESSES, digest_of};

#[test]
fn a_record_is_undecided_until_a_quorum_has_seen_it() {
    let witnesses = Witness::three();
    let registry = Registry::witnessed(2, &witnesses);
    registry.wait_until_witnessed();
    witnesses[1].behave(Conduct::Answering(503, Vec::new()));
    witnesses[2].behave(Conduct::Answering(503, Vec::new()));
    let record = registry.sign(1);
    eventually("one witness has cosigned", || witnesses[0].size() == 2);
    registry
        .verify("1.json", "--log SITE")
        .exits(3)
        .says("quorum");
    registry
        .ctl("log proof 1.json --log SITE --policy policy.txt")
        .exits(3);
    let path = format!("/log/witnessed/proof/{}", digest_of(&record));
    let absent = registry.daemon(0).get(&path);
    assert_eq!(
        (absent.status, absent.header("pith-signer-not-logged")),
        (404, "")
    );

    witnesses[1].behave(Conduct::Honest);
    registry.wait_until_witnessed();
    let time = registry.witnessed_at("1.json", "--log SITE");
    registry
        .sandbox
        .write("served.proof", registry.daemon(0).get(&path).body);
    assert_eq!(
        registry.witnessed_at("1.json", "--proof served.proof"),
        time
    );
    registry
        .ctl("verify 1.json --keys keys.json --log SITE --policy policy.txt")
        .ok()
        .says(&format!("quorum, at {time}"));
    // The policy alone requires logging.
    registry.verify("1.json", "").exits(3);
}

#[test]
fn cosigning_goes_on_through_rollovers_revocations_and_restarts() {
    let witnesses = Witness::three();
    let mut registry = Registry::witnessed(3, &witnesses);
    let first = registry.sign(1);
    registry.wait_until_witnessed();
    let time = registry.witnessed_at("1.json", "--log SITE");
    registry.ctl("key rotate --now --yes").ok();
    registry.stop(0);
    registry.0.start(0);
    registry.sign(2);
    let key = first["receipt"]["key_id"].as_str().unwrap();
    registry
        .ctl(&format!("key revoke {key} --reason drill --yes"))
        .ok();
    registry.wait_until_witnessed();

    registry.ctl("key fetch SITE --out keys.json").ok();
    let audit = registry.ctl("--json log audit SITE --policy policy.txt --mirror mirror");
    assert!(audit.ok().json()["witnessed_at"].is_string());
    registry.ctl("log audit mirror --policy policy.txt").ok();
    let proofs = registry.ctl("log proof 1.json --log mirror --policy policy.txt");
    registry.sandbox.write("proofs", proofs.ok().stdout);
    for evidence in ["--log SITE", "--log mirror", "--proof proofs"] {
        assert_eq!(
            registry.witnessed_at("1.json", evidence),
            time,
            "{evidence}"
        );
    }
    registry.witnessed_at("2.json", "--log mirror");
    // The witness's size was remembered.
    assert!(witnesses[0].statuses().iter().all(|status| *status == 200));
}

#[test]
fn the_witnessed_log_is_whole_and_proves_under_the_earliest_checkpoint() {
    let registry = Registry::witnessed(1, &[Witness::start("north")]);
    let record = registry.sign(1);
    registry.wait_until_witnessed();
    registry.sign(2);
    registry.wait_until_witnessed();
    let get = |path: &str| registry.daemon(0).get(path);

    let newest: Checkpoint = get("/log/witnessed/checkpoint").text().parse().unwrap();
    assert_eq!((newest.head().size, newest.lines().len()), (3, 2));
    assert_eq!(get("/log/witnessed/tile/0/000.p/3").body.len(), 3 * 32);
    let proof = get(&format!("/log/witnessed/proof/{}", digest_of(&record)));
    let proof: Proof = proof.text().parse().unwrap();
    assert_eq!(proof.checkpoint.head().size, 2);

    let unknown = get(&format!("/log/witnessed/proof/{}", "0".repeat(64)));
    assert_eq!(unknown.header("pith-signer-not-logged"), "true");
    assert_eq!(get("/log/witnessed/proof/xyz").status, 400);
    assert_eq!(get("/log/witnessed/after/01").status, 404);
    assert_eq!(get("/log/anchor/after/4611686018427387903").text(), "");
}

#[test]
fn a_verifier_with_a_stricter_policy_finds_a_later_checkpoint() {
    let witnesses = Witness::three();
    witnesses[2].behave(Conduct::Answering(503, Vec::new()));
    let registry = Registry::witnessed(2, &witnesses);
    registry.sign(1);
    registry.wait_until_witnessed();
    registry.sign(2);
    registry.wait_until_witnessed();
    registry
        .sandbox
        .write("policy.txt", Witness::policy(3, &witnesses));
    registry.verify("1.json", "--log SITE").exits(3);

    witnesses[2].behave(Conduct::Honest);
    registry.wait_until_well();
    registry.witnessed_at("1.json", "--log SITE");
    // An evidence file that is made with no policy serves this one too.
    registry
        .ctl("evidence 1.json --log SITE --out evidence.json")
        .ok();
    registry.witnessed_at("evidence.json", "");
}

#[test]
fn two_copies_of_a_store_cannot_both_get_a_quorum() {
    let witnesses = Witness::three();
    let mut registry = Registry::with_a_copy(WITNESSES, &Witness::policy(2, &witnesses));
    registry.0.start(1);
    registry.sign(1);
    registry.wait_until_witnessed();
    registry.sign_on(1, &documents::record(2), "lost.json");
    registry.wait_for_problem(1, "does not extend what it has cosigned");
    registry.sign(3);
    registry.wait_for_problem(1, "has cosigned 3 entries, and this log has 2");

    registry.witnessed_at("1.json", "--log SITE");
    registry
        .verify("lost.json", "--log OTHER")
        .exits(3)
        .says("another view");
    registry
        .ctl("verify lost.json --keys keys.json --log OTHER --require-logged")
        .ok();
    registry.ctl("log audit OTHER --mirror lost").ok();
    registry
        .ctl("log audit lost --policy policy.txt")
        .exits(3)
        .says("quorum");
    registry
        .ctl("evidence lost.json --log OTHER --policy policy.txt --out lost.evidence")
        .exits(3);
    assert!(!registry.sandbox.path("lost.evidence").exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn replicas_share_the_asking_and_what_comes_of_it() {
    let database = Postgres::new();
    let witnesses = Witness::three();
    let tables = format!("{WITNESSES}{}", database.settings("postgres"));
    let mut registry = Registry::start(&vec![tables; 3], &Witness::policy(3, &witnesses));
    for number in 0..6 {
        registry.sign_on(number % 3, &documents::record(number as u64), "last.json");
        eventually("it is cosigned", || {
            witnesses[0].size() == number as u64 + 2
        });
    }
    registry.wait_until_witnessed();
    // One request for each size, and no quarrel over which the witness has.
    let statuses = witnesses[0].statuses();
    assert!(
        statuses.len() <= 7 && statuses.iter().all(|status| *status == 200),
        "{statuses:?}"
    );
    for url in registry.urls() {
        registry.witnessed_at("last.json", &format!("--log {url}"));
    }

    registry.kill(1);
    witnesses[2].behave(Conduct::Answering(404, Vec::new()));
    registry.sign(10);
    registry.wait_for_problem(0, "`west` does not know this log");
    registry.wait_for_problem(2, "`west` does not know this log");
}

#[test]
fn a_policy_that_cannot_be_used_is_refused_with_its_cause() {
    let north = Witness::start("north");
    let key = &north.key;
    let post_quantum = "witness future future+00000000+BgAAAA== https://a.example\nquorum future\n";
    for (policy, cause) in [
        (
            post_quantum.into(),
            "`future`: the key has the type 0x06 (ML-DSA-44)",
        ),
        (
            format!("witness north {key}\nquorum north\n"),
            "put each one's URL",
        ),
        (
            format!("witness north {key} ftp://a\nquorum north\n"),
            "https://",
        ),
        ("quorum none\n".into(), "asks for no cosignature"),
        (format!("witness north {key}\nquorum south\n"), "line 2"),
    ] {
        let registry = Registry::plan(&[WITNESSES.into()], &policy);
        registry.init().ok();
        registry.signerd(0, "check").exits(1).says(cause);
        registry.signerd(0, "serve").exits(2).says(cause);
    }
}

#[test]
fn a_reload_takes_a_new_policy_and_keeps_the_old_if_that_is_broken() {
    let [north, south, _] = Witness::three();
    let registry = Registry::witnessed(1, &[north]);
    registry.wait_until_witnessed();
    registry.sandbox.write("policy.txt", "quorum\n");
    registry.daemon(0).signal(Signal::HUP);
    registry.wait_for_problem(0, "so are the earlier witnesses");
    registry.sign(1);
    registry.wait_until_witnessed();

    registry
        .sandbox
        .write("policy.txt", Witness::policy(1, &[south]));
    registry.daemon(0).signal(Signal::HUP);
    eventually("the new witness has cosigned", || {
        registry.verify("1.json", "--log SITE").code == 0
    });
}

#[test]
fn a_recovery_keeps_the_logs_key_only_if_nothing_can_be_lost() {
    let mut registry = Registry::witnessed(1, &[Witness::start("north")]);
    let log_key = |registry: &Registry| {
        registry.daemon(0).get("/pith-signing-key.json").json()["log"]["verifier_key"].take()
    };
    let first_key = log_key(&registry);
    registry.signerd(0, "backup backup.db").ok();
    registry.sign(1);
    registry.wait_until_witnessed();
    let time = registry.witnessed_at("1.json", "--log SITE");

    registry
        .recover("--keep-log-key")
        .says("KEEPS THE LOG'S KEY");
    assert_eq!(log_key(&registry), first_key);
    let prepared = registry.recover("").says("they stop cosigning");
    prepared.says(log_key(&registry).as_str().unwrap());
    // What the replaced key had cosigned still gives the time.
    assert_eq!(registry.witnessed_at("1.json", "--log SITE"), time);

    registry.stop(0);
    let keep = "recovery prepare --keep-log-key --out other-request";
    registry.sandbox.run("mv r0/head head").ok();
    registry
        .signerd(0, keep)
        .exits(1)
        .says("may have been lost");
    registry.sandbox.run("mv r0 old").ok();
    registry.signerd(0, "restore backup.db").ok();
    registry.sandbox.run("mv head r0/head").ok();
    registry
        .signerd(0, keep)
        .exits(1)
        .says("may have been lost");
}
