//! The runbook for a leaked token, as it is written, while the builder goes on signing.

use std::{
    fs::{self, File},
    io::Write,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    thread,
};

use pith_signer_harness::{Cluster, Postgres, Release, eventually, manual::blocks};

use crate::registry::{Registry, digest, records};

/// The builder signs these before the leak. The thief's numbers are far above the builder's.
const EARLIER: u64 = 10;
const STOLEN: u64 = 90_000;

#[derive(Default)]
struct Builder {
    batches: AtomicU64,
    stop: AtomicBool,
}

impl Builder {
    /// Adds all that it gets to `signed.jsonl`. While it is shut out, it tries the same records again.
    fn run(&self, registry: &Registry, replicas: usize) {
        let mut signed = File::create(registry.sandbox.path("signed.jsonl")).unwrap();
        while !self.stop.load(SeqCst) {
            let batch = self.batches.load(SeqCst);
            let start = EARLIER + batch * 20;
            let run = registry.sign_with(
                "builder.token",
                batch as usize % replicas,
                &records(start..start + 20),
            );
            if run.code == 0 {
                signed.write_all(run.stdout.as_bytes()).unwrap();
                self.batches.fetch_add(1, SeqCst);
            }
        }
    }

    fn wait_for_more(&self) {
        let before = self.batches.load(SeqCst);
        eventually("the builder signs", || {
            self.batches.load(SeqCst) > before + 1
        });
    }
}

/// Ends the builder's thread, also when a step fails.
struct Stop<'a>(&'a Builder);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.stop.store(true, SeqCst);
    }
}

/// Leaves `stolen.jsonl`, `signed.jsonl`, `earlier.jsonl` and `keys.json`.
fn follow_the_runbook(registry: &Registry, replicas: usize) {
    let [issue, reload, review, dry_run, retract, tell] =
        &blocks("docs/runbooks/leaked-token.md")[..]
    else {
        panic!("the runbook's steps have changed");
    };
    let sandbox = &registry.sandbox;
    let earlier = registry.sign(0..EARLIER, "earlier.jsonl");
    sandbox.run("cp builder.token thief.token").ok();
    let since = registry
        .sign_with("thief.token", 0, &records(STOLEN..STOLEN + 1))
        .ok();
    let mut stolen = since.stdout.clone();
    let since = since.json()["receipt"]["signed_at"].take();
    assert!(since.as_str() > earlier[0]["receipt"]["signed_at"].as_str());
    let step = |replica: usize, text: &str| {
        let variables = format!(
            "export SIGNER_SERVER=unix:r{replica}/signer.sock\nSITE={} PID={} SINCE={since}\n\
             signerd() {{ command signerd --data r{replica} --config r{replica}.toml \"$@\"; }}\n\
             [[ ! -e until ]] || UNTIL=$(<until)\n",
            registry.urls()[replica],
            registry.daemon(replica).id()
        );
        sandbox.shell(&(variables + text)).ok()
    };

    let builder = Builder::default();
    thread::scope(|scope| {
        let _stop = Stop(&builder);
        scope.spawn(|| builder.run(registry, replicas));
        for replica in 0..replicas {
            builder.wait_for_more();
            let number = STOLEN + 1 + replica as u64;
            stolen += &registry
                .sign_with("thief.token", replica, &records(number..number + 1))
                .ok()
                .stdout;
        }
        // The thief also asks for two of the builder's own, to get those retracted.
        registry
            .sign_with("thief.token", 0, &records(EARLIER - 1..EARLIER + 1))
            .ok();

        let entry = step(0, issue).stdout;
        for replica in 0..replicas {
            let settings = sandbox.read(&format!("r{replica}.toml"));
            let (before, caller) = settings.split_once("[[callers]]").unwrap();
            let store = caller
                .find("[postgres]")
                .map_or("", |start| &caller[start..]);
            sandbox.write(
                &format!("r{replica}.toml"),
                format!("{before}{entry}{store}"),
            );
            step(replica, reload);
            eventually("it has reloaded", || {
                registry.daemon(replica).log().contains("reloaded callers")
            });
        }
        registry
            .sign_with("thief.token", 0, &records(0..1))
            .exits(1)
            .says("UNAUTHENTICATED");
        fs::rename(
            sandbox.path("builder-new.token"),
            sandbox.path("builder.token"),
        )
        .unwrap();

        builder.wait_for_more();
        step(0, &format!("{review}echo $UNTIL >until")).says(&digest(STOLEN));
        builder.wait_for_more();
        let so_far = sandbox.read("signed.jsonl");
        sandbox.write("ours.jsonl", so_far.rsplit_once('\n').unwrap().0);
        let outcome = format!("{} signatures, and left out 1;", replicas + 1);
        step(replicas - 1, dry_run)
            .says(&outcome)
            .says("do not see retractions");
        step(replicas - 1, retract)
            .says(&outcome)
            .says(&digest(EARLIER - 1));
        builder.wait_for_more();
        step(0, tell);
    });
    sandbox.write("stolen.jsonl", stolen);
    registry.assert_retracted("stolen.jsonl");
    registry
        .ctl("verify earlier.jsonl signed.jsonl --keys keys.json")
        .ok();
}

#[test]
fn it_withdraws_exactly_the_thiefs_signatures() {
    follow_the_runbook(&Registry::new(), 1);
}

#[test]
#[ignore = "needs PostgreSQL and the released programs"]
fn on_three_replicas_that_holds_through_a_rollover_a_revocation_a_restore_and_a_recovery() {
    let database = Postgres::new();
    let mut registry = Registry(Cluster::serving(&vec![database.settings("postgres"); 3]));
    Release::all()[0].install(&mut registry.sandbox);
    registry.signerd(0, "backup backup.db").ok();
    follow_the_runbook(&registry, 3);
    let holds = |registry: &Registry, site: &str| {
        registry
            .ctl(&format!("key fetch {site} --out keys.json"))
            .ok();
        registry.assert_retracted("stolen.jsonl");
        registry
            .ctl("verify earlier.jsonl signed.jsonl --keys keys.json --max-age 5m")
            .ok();
        registry
            .ctl(&format!("log audit {site} --mirror mirror"))
            .ok();
        for arguments in [
            format!("key fetch {site} --out old-keys.json"),
            format!("verify signed.jsonl --keys keys.json --log {site}"),
            format!("log audit {site} --mirror old-mirror"),
        ] {
            registry
                .sandbox
                .run(&format!("released-signerctl {arguments}"))
                .ok();
        }
    };
    let sites = registry.urls();
    sites.iter().for_each(|site| holds(&registry, site));
    registry.ctl("key rotate --now --yes").ok();
    holds(&registry, &sites[1]);
    let second_key = registry.active_key();
    registry
        .ctl(&format!("key revoke {second_key} --reason drill --yes"))
        .ok();
    holds(&registry, &sites[2]);

    // The backup is from before all of this, and lacks the active key.
    (0..3).for_each(|replica| registry.kill(replica));
    registry.sandbox.run("rm -r r0").ok();
    registry.set_store(0, "");
    registry
        .signerd(0, "restore backup.db --log mirror --yes")
        .ok();
    registry.recover("");
    holds(&registry, &sites[0]);
    registry.sandbox.run("rm keys.json").ok();
    holds(&registry, &sites[0]);
}
