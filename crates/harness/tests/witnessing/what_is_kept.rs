//! Cosigned checkpoints and stamps outlast the store that they were first put in.

use std::{fs, time::Duration};

use pith_signer_core::{
    log::Checkpoint,
    voucher::{Page, write_page},
};
use pith_signer_fixtures::{LOG_KEY, at};
use pith_signer_harness::{Calendar, Clock, Conduct, Postgres, Sandbox, Witness, eventually};
use serde_json::Value;

use crate::{
    anchors,
    registry::{Registry, WITNESSES},
};

struct Vouched {
    registry: Registry,
    calendar: Calendar,
    tables: String,
}

impl Vouched {
    fn start() -> Self {
        let calendar = Calendar::start();
        let tables = format!("{WITNESSES}{}", anchors::settings(&[&calendar]));
        let policy = Witness::policy(2, &Witness::three());
        Self {
            registry: Registry::start(std::slice::from_ref(&tables), &policy),
            calendar,
            tables,
        }
    }

    /// Signs that record, and has it cosigned and put into the block of its number.
    fn sign(&self, number: u8) {
        let record = self.registry.sign(number.into());
        self.registry.claims(&record);
        self.calendar.mine(number);
        self.registry.wait_for_block(&record, number);
        self.registry.wait_until_witnessed();
    }

    /// That record's witnessed time and anchor, through an evidence file that is made from `log`.
    #[track_caller]
    fn said_of(&self, number: u8, log: &str) -> Value {
        let made = self
            .registry
            .ctl(&format!("evidence {number}.json --log {log} --out -"));
        self.registry
            .sandbox
            .write("evidence.json", made.ok().stdout);
        let signature =
            self.registry.verify("evidence.json", "").ok().json()["signatures"][0].take();
        assert_eq!(signature["anchors"][0]["block"], number);
        signature
    }
}

#[test]
fn a_restore_has_those_of_the_backup_and_takes_the_rest_from_a_mirror() {
    let mut vouched = Vouched::start();
    vouched.sign(1);
    vouched.registry.signerd(0, "backup backup.db").ok();
    vouched.sign(2);
    let before = [1, 2].map(|number| vouched.said_of(number, "SITE"));
    vouched.registry.ctl("log audit SITE --mirror mirror").ok();

    vouched.registry.kill(0);
    assert_eq!(
        [1, 2].map(|number| vouched.said_of(number, "mirror")),
        before
    );
    vouched.registry.sandbox.run("rm -r r0").ok();
    vouched
        .registry
        .signerd(0, "restore backup.db --log mirror --yes")
        .ok();
    // Nobody is asked again.
    vouched.registry.set_store(0, "");
    vouched.registry.0.start(0);
    assert_eq!([1, 2].map(|number| vouched.said_of(number, "SITE")), before);
    vouched
        .registry
        .ctl("log audit SITE --policy policy.txt")
        .ok();

    vouched.registry.stop(0);
    vouched.registry.set_store(0, &vouched.tables);
    vouched.registry.0.start(0);
    vouched.sign(3);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn they_move_to_postgresql_and_go_on_there() {
    let database = Postgres::new();
    let mut vouched = Vouched::start();
    vouched.sign(1);
    let before = vouched.said_of(1, "SITE");
    vouched.registry.stop(0);
    let tables = format!("{}{}", vouched.tables, database.settings("postgres"));
    vouched.registry.set_store(0, &tables);
    vouched.registry.signerd(0, "move-store --yes").ok();
    vouched.registry.0.start(0);
    assert_eq!(vouched.said_of(1, "SITE"), before);
    vouched.sign(2);
    vouched.said_of(2, "SITE");
}

#[test]
#[ignore = "needs a C compiler"]
fn an_idle_log_is_cosigned_hourly_and_keeps_its_first_time() {
    let clock = Clock::new();
    let witnesses = [Witness::start("north")];
    let mut registry = Registry::plan(&[WITNESSES.into()], &Witness::policy(1, &witnesses));
    registry.set_environment(0, clock.environment());
    registry.init().ok();
    registry.0.start(0);
    registry.ctl("key fetch SITE --out keys.json").ok();
    registry.sign(1);
    registry.wait_until_witnessed();
    let time = registry.witnessed_at("1.json", "--log SITE");
    let get = |path: &str| registry.daemon(0).get(path).text().to_owned();
    let newest = get("/log/witnessed/checkpoint");

    witnesses[0].behave(Conduct::Ahead(Duration::from_secs(3600)));
    clock.set_ahead(3600);
    eventually("it is cosigned again", || {
        get("/log/witnessed/checkpoint") != newest
    });
    assert!(get("/log/witnessed/after/1").starts_with("2 "));
    assert_eq!(registry.witnessed_at("1.json", "--log SITE"), time);
}

/// A site of 600 entries, whose first `settled` sizes are listed as a mirror would list them.
fn publish_with_list(sandbox: &Sandbox, settled: u64) {
    let mut registry = pith_signer_fixtures::Registry::new();
    for number in 1..600 {
        registry.issue(1, &number.to_string(), at(number));
    }
    registry.publish(&sandbox.path("site"));
    let _ = fs::remove_dir_all(sandbox.path("site/log/witnessed"));
    let listed: Vec<_> = (1..=settled)
        .map(|size| registry.checkpoint(size, LOG_KEY))
        .collect();
    for page in listed.chunks(256) {
        let start = page[0].head().size - 1;
        sandbox.write(
            &format!("site/log/witnessed/after/{start}"),
            write_page(page),
        );
    }
}

fn settled_in_mirror(sandbox: &Sandbox) -> Vec<u64> {
    let mut sizes = Vec::new();
    let mut next = Some(Page::After(0));
    while let Some(page) = next {
        let listed =
            page.read::<Checkpoint>(&sandbox.read(&format!("mirror/log/witnessed/{page}")));
        let listed = listed.unwrap();
        sizes.extend(listed.iter().map(|checkpoint| checkpoint.head().size));
        next = page.next(&listed);
    }
    sizes
}

#[test]
fn a_mirror_pages_its_list_and_no_site_takes_any_of_it_back() {
    let sandbox = Sandbox::new();
    let audit = || sandbox.run("signerctl log audit site --mirror mirror").ok();
    for (offered, kept) in [(200, 200), (590, 590), (3, 590), (0, 590)] {
        publish_with_list(&sandbox, offered);
        audit();
        assert_eq!(settled_in_mirror(&sandbox), Vec::from_iter(1..=kept));
    }
    sandbox.write("site/log/witnessed/recent", "<html>");
    audit().says("the mirror lacks some cosignatures");
    assert_eq!(settled_in_mirror(&sandbox).len(), 590);
}

#[test]
fn a_mirror_takes_a_late_cosignature_and_no_item_that_it_could_not_read_back() {
    let sandbox = Sandbox::new();
    let audit = || sandbox.run("signerctl log audit site --mirror mirror").ok();
    publish_with_list(&sandbox, 1);
    audit();
    let path = "log/witnessed/after/0";
    let with_line = |name: &str, encoded: &str| {
        let page = Page::After(0).read::<Checkpoint>(&sandbox.read(&format!("mirror/{path}")));
        let mut page = page.unwrap();
        page[0].add_line(format!("— {name} {encoded}").parse().unwrap());
        sandbox.write(&format!("site/{path}"), write_page(&page));
        write_page(&page)
    };
    let late = with_line("late", "AAAAAAAA");
    audit();
    assert_eq!(sandbox.read(&format!("mirror/{path}")), late);
    with_line("huge", &"A".repeat(1 << 20));
    audit().says("larger than 40 KiB");
    assert_eq!(sandbox.read(&format!("mirror/{path}")), late);
}
