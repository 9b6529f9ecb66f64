//! The watcher as a witness: it cosigns only what it has audited, and only one branch.

use std::{fs, os::unix::fs::PermissionsExt};

use pith_signer_core::{
    digest::Digest,
    log::{Checkpoint, TileReader, root_of},
    witness::AddCheckpoint,
};
use pith_signer_fixtures::{self as fixtures, at};
use pith_signer_harness::{Reply, Sandbox, Watcher, confirm_fork, eventually, free_port};

use crate::registry::{Registry, WITNESSES};

/// A key in `witness.key`, and an address.
struct OwnWitness {
    address: String,
    policy: String,
}

impl OwnWitness {
    fn new(sandbox: &Sandbox) -> Self {
        let address = format!("127.0.0.1:{}", free_port());
        let keygen =
            format!("signerctl witness keygen ours --url http://{address} --out witness.key");
        let line = sandbox.run(&keygen).ok().stdout;
        let mode = fs::metadata(sandbox.path("witness.key"))
            .unwrap()
            .permissions()
            .mode();
        assert_eq!(mode & 0o777, 0o600);
        Self {
            address,
            policy: format!("{line}quorum ours\n"),
        }
    }

    fn start(&self, sandbox: &Sandbox, site: &str) -> Watcher {
        let options = format!("--witness-key witness.key --listen {}", self.address);
        let watcher = Watcher::start(sandbox, site, &options);
        eventually("it listens", || {
            sandbox.read("watcher.log").contains("Witnessing")
        });
        watcher
    }

    fn post(&self, body: &str) -> (u16, String) {
        let url = format!("http://{}/add-checkpoint", self.address);
        let mut reply = Reply::agent().post(url).send(body).unwrap();
        (
            reply.status().as_u16(),
            reply.body_mut().read_to_string().unwrap(),
        )
    }

    /// Asks for a cosignature on all of a log in memory.
    fn ask(&self, log: &fixtures::Registry, old_size: u64) -> (u16, String) {
        self.post(&request(log, old_size).to_string())
    }
}

fn request(log: &fixtures::Registry, old_size: u64) -> AddCheckpoint {
    let size = log.size();
    let mut tiles = TileReader::new(size, |_| Ok::<_, ()>(log.leaves(size)));
    AddCheckpoint {
        old_size,
        consistency: tiles.consistency(old_size.min(size), size).unwrap(),
        checkpoint: log.checkpoint(size, fixtures::LOG_KEY),
    }
}

/// With an entry for each of these, after `create`.
fn log_of(contents: &[&str]) -> fixtures::Registry {
    let mut log = fixtures::Registry::new();
    for (content, seconds) in contents.iter().zip(1..) {
        log.issue(1, content, at(seconds));
    }
    log
}

#[test]
fn it_answers_as_the_protocol_says() {
    let sandbox = Sandbox::new();
    let witness = OwnWitness::new(&sandbox);
    log_of(&["a", "b", "c", "d"]).publish(&sandbox.path("site"));
    let _watcher = witness.start(&sandbox, "site");
    let earlier = log_of(&["a", "b"]);
    let log = log_of(&["a", "b", "c", "d"]);
    let (status, line) = witness.ask(&earlier, 0);
    assert!(status == 200 && line.starts_with("— ours "), "{line}");

    assert_eq!(witness.ask(&log, 0), (409, "3\n".into()));
    assert_eq!(witness.ask(&log, 6).0, 400);
    assert_eq!(witness.post("old three\n\n").0, 400);
    let good = request(&log, 3);
    let mut wrong_proof = good.clone();
    wrong_proof.consistency[0] = root_of(&[]);
    assert_eq!(witness.post(&wrong_proof.to_string()).0, 422);
    let mut by_a_stranger = good.clone();
    by_a_stranger.checkpoint = log.checkpoint(5, 77);
    assert_eq!(witness.post(&by_a_stranger.to_string()).0, 403);
    let origin = good.checkpoint.origin();
    assert_eq!(
        witness
            .post(&good.to_string().replace(origin, "other.example"))
            .0,
        404
    );
    assert_eq!(witness.ask(&log_of(&["a", "b", "c", "d", "e"]), 3).0, 503);
    let junk = (0..99).map(|number| format!("— {origin} {number:04}AAAA\n"));
    assert_eq!(
        witness
            .post(&format!("{good}{}", String::from_iter(junk)))
            .0,
        200
    );

    let url = format!(
        "http://{}/{}/checkpoint",
        witness.address,
        Digest::of(origin)
    );
    let last: Checkpoint = Reply::fetch(&url, &[]).unwrap().text().parse().unwrap();
    assert_eq!((last.head().size, last.lines().len()), (5, 2));
}

#[test]
fn it_refuses_a_log_with_one_bad_signature() {
    let sandbox = Sandbox::new();
    let witness = OwnWitness::new(&sandbox);
    let sound = log_of(&["a"]);
    sound.publish(&sandbox.path("site"));
    let watcher = witness.start(&sandbox, "site");
    assert_eq!(witness.ask(&sound, 0).0, 200);

    let mut log = log_of(&["a", "b", "c"]);
    log.entries[2].signature.0[40] ^= 1;
    log.publish(&sandbox.path("site"));
    let (status, reason) = witness.ask(&log, 2);
    assert!(
        status == 422 && reason.contains("not sound"),
        "{status} {reason}"
    );
    assert!(
        watcher.wait_for("not_sound")["message"]
            .to_string()
            .contains("entry 2")
    );
    watcher.wait_for_metric("pith_watch_cosigned_entries 2");
}

#[test]
fn it_never_cosigns_two_branches_however_it_is_killed() {
    let sandbox = Sandbox::new();
    let witness = OwnWitness::new(&sandbox);
    let first = log_of(&["a", "b"]);
    first.publish(&sandbox.path("site"));
    let watcher = witness.start(&sandbox, "site");
    assert_eq!(witness.ask(&first, 0).0, 200);
    drop(watcher);

    let refuses_other_branches = || {
        for other in [&["x"][..], &["a", "x"], &["a", "x", "y"]].map(log_of) {
            for old_size in 0..=other.size() {
                assert_ne!(witness.ask(&other, old_size).0, 200);
            }
        }
    };
    let watcher = witness.start(&sandbox, "site");
    refuses_other_branches();
    confirm_fork(&sandbox, &watcher.wait_for("fork"));
    assert_eq!(witness.ask(&first, 3).0, 200);
    drop(watcher);

    // Its own record is enough, even if the site changes sides and the mirror is lost.
    sandbox.run("rm -r site watched").ok();
    log_of(&["a", "x", "y"]).publish(&sandbox.path("site"));
    let watcher = witness.start(&sandbox, "site");
    refuses_other_branches();
    let second =
        "signerctl log watch site --mirror other --witness-key witness.key --listen 127.0.0.1:0";
    sandbox.run(second).exits(1).says("another witness");
    drop(watcher);

    sandbox.write("witness.key.state", "");
    sandbox.run(second).exits(2).says("make a new key");
    sandbox.run("rm witness.key.state").ok();
    sandbox.run(second).exits(2).says("make a new key");
}

#[test]
fn a_branch_that_is_ahead_of_the_site_is_remembered_until_it_can_be_compared() {
    let sandbox = Sandbox::new();
    let witness = OwnWitness::new(&sandbox);
    log_of(&["a"]).publish(&sandbox.path("site"));
    let watcher = witness.start(&sandbox, "site --grace 1s");
    assert_eq!(witness.ask(&log_of(&["a", "x", "y"]), 0).0, 503);
    watcher.wait_for("withheld");
    watcher.kill_at_rest(&sandbox);

    log_of(&["a", "b", "c", "d"]).publish(&sandbox.path("site"));
    let watcher = witness.start(&sandbox, "site");
    confirm_fork(&sandbox, &watcher.wait_for("fork"));
    watcher.wait_for("cleared withheld");
}

#[test]
fn it_follows_a_recovery_to_the_new_log_key() {
    let mut registry = Registry::plan(&[WITNESSES.into()], "");
    let witness = OwnWitness::new(&registry.sandbox);
    registry.sandbox.write("policy.txt", &witness.policy);
    registry.init().ok();
    registry.0.start(0);
    registry.ctl("key fetch SITE --out keys.json").ok();
    let watcher = witness.start(&registry.sandbox, &registry.urls()[0]);
    registry.sign(1);
    registry.wait_until_witnessed();

    registry.recover("");
    registry.sign(2);
    registry.wait_until_witnessed();
    watcher.wait_for("statement recover");
    registry.witnessed_at("1.json", "--log SITE");
    registry.witnessed_at("2.json", "--log SITE");
    registry.ctl("log audit SITE --policy policy.txt").ok();
}

#[test]
fn a_file_that_is_not_its_key_is_refused_without_being_shown() {
    let sandbox = Sandbox::new();
    OwnWitness::new(&sandbox);
    let key = sandbox.read("witness.key");
    let secret = key.trim_end().splitn(5, '+').last().unwrap().to_owned();
    sandbox.write("renamed.key", key.replace("ours", "theirs"));
    let watch =
        "signerctl log watch . --mirror watched --listen 127.0.0.1:0 --witness-key renamed.key";
    let as_a_key = sandbox.run(watch).exits(2).says("witness keygen");
    sandbox.write(
        "pasted.policy",
        format!("witness {} https://a.example", key.trim_end()),
    );
    let as_a_policy = sandbox
        .run("signerctl log audit . --policy pasted.policy")
        .exits(2)
        .says("line 1");
    assert!(!as_a_key.stderr.contains(&secret) && !as_a_policy.stderr.contains(&secret));
    sandbox
        .run("signerctl witness keygen a+b --out other.key")
        .exits(2)
        .says("name");
}
