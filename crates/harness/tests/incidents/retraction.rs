//! `signerctl log retract`, and what the daemon does about a retracted signature.

use pith_signer_core::{digest::Digest, retractions::MARKER};
use pith_signer_harness::{Cluster, Postgres, Release, documents, eventually};
use serde_json::json;

use crate::registry::{Registry, digest, records};

const BY_BUILDER: &str = "--json log retract --caller builder --since 1h --reason stolen";

#[test]
fn a_retracted_pair_is_refused_until_another_key_signs() {
    let registry = Registry::new();
    let [stolen, _] = &registry.sign(0..2, "both.jsonl")[..] else {
        panic!("two were signed");
    };
    let event = registry.sign_with("builder.token", 0, &documents::event(stolen).to_string());
    registry.sandbox.write("event.json", event.ok().stdout);
    registry.retract(0);

    let again = registry.sign_with("builder.token", 0, &records(0..2));
    assert_eq!(again.exits(1).says("RETRACTED").json_lines().len(), 1);
    let wrapped = registry.sign_with("builder.token", 0, &documents::event(stolen).to_string());
    wrapped.exits(1).says("has been retracted");
    registry
        .ctl("key fetch SITE --out keys.json")
        .ok()
        .says("retracted   1 signature");
    registry.assert_retracted("event.json");
    let page = registry.daemon(0).get(&format!("/?digest={}", digest(0)));
    assert!(page.text().contains("was retracted"));
    assert!(
        registry
            .daemon(0)
            .probe("/metrics")
            .text()
            .contains("signerd_retracted_signatures 1")
    );

    registry.ctl("key rotate --now --yes").ok();
    registry.sign(0..1, "new.json");
    registry
        .ctl("verify new.json --keys SITE --log SITE --require-logged")
        .ok();
    let page = registry.daemon(0).get(&format!("/?digest={}", digest(0)));
    let standing = format!("receipt, by {}", registry.active_key());
    assert!(page.text().contains("was retracted") && page.text().contains(&standing));
    registry
        .ctl(&format!("sign --digest {}", *MARKER))
        .exits(1)
        .says("INVALID_DIGEST");
}

#[test]
fn a_digest_that_another_caller_had_signed_is_left_out_unless_it_is_named() {
    let registry = Registry::new();
    registry.sign(0..2, "signed.jsonl");
    registry.ctl(&format!("sign --digest {}", digest(1))).ok();
    let before = registry.status()["log_size"].take();
    let preview = registry.ctl(&format!("{BY_BUILDER} --dry-run")).ok().json();
    assert_eq!(
        (&preview["digests"], &preview["left_out"]),
        (&json!([digest(0)]), &json!([digest(1)]))
    );
    registry.ctl(BY_BUILDER).exits(2).says("--yes");
    assert_eq!(registry.status()["log_size"], before);

    assert_eq!(
        registry.ctl(&format!("{BY_BUILDER} --yes")).ok().json(),
        preview
    );
    let size = registry.status()["log_size"].take();
    assert_eq!(
        registry.ctl(&format!("{BY_BUILDER} --yes")).ok().json()["retracted"],
        0
    );
    assert_eq!(registry.status()["log_size"], size);
    registry.retract(1);
    registry.ctl("key fetch SITE --out keys.json").ok();
    registry.assert_retracted("signed.jsonl");
}

#[test]
fn a_digest_that_is_shared_under_one_key_is_still_retracted_under_another() {
    let registry = Registry::new();
    registry.sign(0..1, "shared.json");
    registry.ctl(&format!("sign --digest {}", digest(0))).ok();
    registry.ctl("key rotate --now --yes").ok();
    registry.sign(0..1, "stolen.json");
    let outcome = registry.ctl(&format!("{BY_BUILDER} --yes")).ok().json();
    assert_eq!(outcome["digests"], json!([digest(0)]));
    registry.ctl("key fetch SITE --out keys.json").ok();
    registry.assert_retracted("stolen.json");
    registry.ctl("verify shared.json --keys keys.json").ok();
}

#[test]
fn except_takes_documents_or_digests_and_stops_at_what_it_cannot_read() {
    let registry = Registry::new();
    let signed = registry.sign(0..3, "signed.jsonl");
    let left_with = |content: String| {
        registry.sandbox.write("ours", content);
        registry.ctl(&format!("{BY_BUILDER} --except ours --dry-run"))
    };
    let [first, second] = [0, 1].map(digest);
    for content in [
        format!("{}\n{}\n", signed[0], signed[1]),
        format!("{:#}", json!(signed[..2])),
        format!("{first} {second}\n"),
        format!("\u{feff}{first}\r\n\r\n{}\r\n", second.to_uppercase()),
        format!("{first}  a.json\n{second} *b.json"),
        format!("\"{first}\"\n\"sha256:{second}\"\n"),
        format!("{:#}", json!([first, second])),
    ] {
        assert_eq!(
            left_with(content.clone()).ok().json()["digests"],
            json!([digest(2)]),
            "{content}"
        );
    }
    for content in [
        format!("{first}\n{}\n", &second[1..]),
        format!("{}\n{{\"cut\": ", signed[0]),
        documents::event(&signed[0]).to_string(),
        json!({ "record": signed[0] }).to_string(),
        json!({ "sha256": first }).to_string(),
        records(0..2),
        String::new(),
    ] {
        left_with(content).exits(2);
    }
    left_with(digest(77)).ok().says("has none of them");
}

#[test]
fn a_mistake_in_the_options_retracts_nothing() {
    let registry = Registry::new();
    registry.sign(0..1, "signed.json");
    let retract =
        |options: &str| registry.ctl(&format!("log retract --yes --reason stolen {options}"));
    retract("--caller biulder --since 1h")
        .exits(1)
        .says("check the name");
    retract("--caller builder --since 2999-01-01")
        .exits(1)
        .says("check the name");
    retract("--caller builder").exits(2).says("--since");
    retract(&format!("--digest {} {}", digest(0), digest(1)))
        .exits(1)
        .says(&digest(1));
    registry.ctl("verify signed.json --keys SITE").ok();
}

#[test]
fn only_a_recovery_takes_a_retraction_back() {
    let mut registry = Registry::new();
    registry.sign(0..1, "stolen.json");
    registry.retract(0);
    let since = registry.sign(1..2, "honest.json")[0]["receipt"]["signed_at"].take();
    registry.retract(1);
    registry.ctl("key fetch SITE --out keys.json").ok();
    registry.ctl("log audit SITE --mirror mirror").ok();

    registry.stop(0);
    registry
        .recover(&format!("--unretract-since {}", since.as_str().unwrap()))
        .says("takes back the retraction of 1 signature")
        .says("replaces the signing key");
    registry
        .ctl("verify honest.json --keys keys.json --log SITE")
        .ok();
    registry.ctl("key fetch SITE --out keys.json").ok();
    registry.ctl("verify honest.json --keys keys.json").ok();
    registry.assert_retracted("stolen.json");
    registry.ctl("log audit SITE --mirror mirror").ok();
}

#[test]
#[ignore = "needs the released programs"]
fn a_full_list_is_read_by_the_released_signerctl_and_takes_no_more() {
    let mut registry = Registry::new();
    Release::all()[0].install(&mut registry.sandbox);
    let small = |numbers: std::ops::Range<u64>| -> String {
        numbers
            .map(|number| format!("{{\"number\":{number}}}\n"))
            .collect()
    };
    registry
        .sign_with("builder.token", 0, &small(0..20_000))
        .ok();
    assert_eq!(
        registry.ctl(&format!("{BY_BUILDER} --yes")).ok().json()["total"],
        20_000
    );
    registry
        .sign_with("builder.token", 0, &small(20_000..20_001))
        .ok();
    registry
        .ctl(&format!("{BY_BUILDER} --dry-run"))
        .exits(1)
        .says("key revoke");

    let site = &registry.urls()[0];
    for arguments in [
        format!("key fetch {site} --out keys.json"),
        format!("log audit {site}"),
        "key list --server unix:r0/signer.sock".into(),
    ] {
        registry
            .sandbox
            .run(&format!("released-signerctl {arguments}"))
            .ok();
    }
}

#[test]
#[ignore = "needs PostgreSQL and the released programs"]
fn a_released_replica_stops_and_a_marker_that_it_signed_can_be_got_past() {
    let database = Postgres::new();
    let mut registry = Registry(Cluster::plan(&vec![database.settings("postgres"); 2]));
    Release::all()[0].install(&mut registry.sandbox);
    registry.set_program(1, "released-signerd");
    registry.init().ok();
    (0..2).for_each(|replica| registry.start(replica));
    registry
        .signerctl(1, &format!("sign --digest {}", *MARKER))
        .ok();
    registry
        .ctl("log audit SITE")
        .exits(3)
        .says("marks a list of retractions");
    registry.signerd(0, "check").ok().says("marks a list");

    registry
        .ctl(&format!(
            "log retract --digest {} --reason misuse --yes",
            *MARKER
        ))
        .ok();
    registry.ctl("log audit SITE").ok();
    let size = registry.status()["log_size"].take();
    eventually("the released replica has stopped", || {
        registry.daemon(1).probe("/readyz").status == 503
    });
    assert_ne!(
        registry
            .signerctl(1, &format!("sign --digest {}", Digest::of("late")))
            .code,
        0
    );
    assert_eq!(registry.status()["log_size"], size);
    registry.kill(1);
    assert!(registry.try_start(1).unwrap_err().contains("upgrade"));
}
