//! A clock that is wrong, under real daemons and a real database.

use pith_signer_harness::{Clock, Cluster, Machine, Postgres, Release, eventually};

use crate::{
    calls::OK,
    replicas::{readiness, restart, sign_once, wait_for},
};

const JUMPED: &str = "CLOCK_JUMPED";
const DAY: i64 = 86_400;

/// Replica 0 serves, and a rollover is a week away.
fn with_a_rollover_pending(mut cluster: Cluster) -> Cluster {
    cluster.init().ok();
    cluster.start(0);
    cluster.signerctl(0, "key rotate --in 7d --yes").ok();
    cluster
}

fn on_sqlite(clock: &Clock, replicas: usize) -> Cluster {
    let mut cluster = Cluster::plan(&vec![String::new(); replicas]);
    for replica in 0..replicas {
        cluster.set_environment(replica, clock.environment());
    }
    with_a_rollover_pending(cluster)
}

fn database_on(clock: &Clock) -> Postgres {
    Postgres::on(Machine {
        clock: Some(clock.clone()),
        ..Machine::default()
    })
}

fn on_postgres(database: &Postgres, replicas: usize) -> Cluster {
    with_a_rollover_pending(Cluster::plan(&vec![
        database.settings("postgres");
        replicas
    ]))
}

#[track_caller]
fn assert_doubts(cluster: &Cluster, replica: usize) {
    assert_eq!(sign_once(cluster.daemon(replica)), JUMPED);
    assert_eq!(readiness(cluster.daemon(replica)), JUMPED);
    assert_eq!(statements(cluster, replica), 2.0, "the rollover waits");
}

#[track_caller]
fn assert_resumes(cluster: &Cluster, replica: usize) {
    wait_for(cluster.daemon(replica), "ready");
    assert_eq!(sign_once(cluster.daemon(replica)), OK);
}

fn statements(cluster: &Cluster, replica: usize) -> f64 {
    cluster
        .daemon(replica)
        .metric("signerd_history_statements")
        .unwrap()
}

#[test]
#[ignore = "needs cc"]
fn a_jump_outlasts_a_restart_until_the_clock_is_corrected() {
    let clock = Clock::new();
    let mut cluster = on_sqlite(&clock, 1);
    clock.set_ahead(30 * DAY);
    assert_doubts(&cluster, 0);
    restart(&mut cluster, 0);
    assert_doubts(&cluster, 0);
    cluster.kill(0);
    for command in ["check", "recovery prepare --out request"] {
        let run = cluster.signerd(0, command);
        run.exits(1).says("has stepped forward");
    }

    // It is corrected after two days of downtime.
    clock.set_ahead(2 * DAY);
    cluster.signerd(0, "check").ok();
    cluster.start(0);
    assert_eq!(sign_once(cluster.daemon(0)), OK);
    assert_eq!(statements(&cluster, 0), 2.0);

    // With no jump seen, months of downtime are believed.
    cluster.kill(0);
    clock.set_ahead(200 * DAY);
    cluster.start(0);
    assert_eq!(sign_once(cluster.daemon(0)), OK);
}

#[test]
#[ignore = "needs PostgreSQL and cc"]
fn a_jump_goes_with_a_backup_a_restore_and_a_move() {
    let clock = Clock::new();
    let mut cluster = on_sqlite(&clock, 2);
    let audit = format!("log audit {} --mirror mirror", cluster.daemon(0).url);
    cluster.signerctl(0, &audit).ok();
    clock.set_ahead(30 * DAY);
    assert_doubts(&cluster, 0);
    cluster.signerd(0, "backup backup").ok();
    cluster.kill(0);

    cluster.signerd(1, "restore backup --log mirror --yes").ok();
    cluster.start(1);
    assert_doubts(&cluster, 1);
    cluster.kill(1);

    let database = database_on(&clock);
    cluster.set_store(1, &database.settings("postgres"));
    cluster.signerd(1, "move-store --yes").ok();
    cluster.start(1);
    assert_doubts(&cluster, 1);
}

#[test]
#[ignore = "needs PostgreSQL and cc"]
fn a_new_replica_doubts_a_jump_that_it_never_saw_and_resumes_when_the_clock_returns() {
    let clock = Clock::new();
    let database = database_on(&clock);
    let mut cluster = on_postgres(&database, 2);
    clock.set_ahead(30 * DAY);
    wait_for(cluster.daemon(0), JUMPED);
    cluster.kill(0);
    cluster.start(1);
    assert_doubts(&cluster, 1);
    clock.set_ahead(0);
    assert_resumes(&cluster, 1);
    assert_eq!(statements(&cluster, 1), 2.0);
}

#[test]
#[ignore = "needs PostgreSQL and cc"]
fn accepting_the_clock_on_one_replica_lets_them_all_resume() {
    let clock = Clock::new();
    let database = database_on(&clock);
    let mut cluster = on_postgres(&database, 3);
    // Too small a jump to log anything, so only the store's record can tell the others.
    clock.set_ahead(DAY);
    assert_doubts(&cluster, 0);
    cluster.start(1);
    assert_doubts(&cluster, 1);
    cluster.try_start_with(2, "--accept-clock").unwrap();
    wait_for(cluster.daemon(0), "ready");
    wait_for(cluster.daemon(1), "ready");
    restart(&mut cluster, 2);
    for replica in 0..3 {
        assert_resumes(&cluster, replica);
    }

    clock.set_ahead(30 * DAY);
    assert_doubts(&cluster, 2);
}

#[test]
#[ignore = "needs PostgreSQL and cc"]
fn a_replicas_own_clock_neither_stops_signing_nor_sets_max_age() {
    let clock = Clock::new();
    let database = Postgres::new();
    let mut cluster = on_postgres(&database, 2);
    cluster.signerctl(0, "key cancel --yes").ok();
    let soon = "key rotate --in 200s --force --yes";
    cluster.signerctl(0, soon).ok();
    cluster.set_environment(1, clock.environment());
    cluster.start(1);
    for ahead in [-DAY, 30 * DAY] {
        clock.set_ahead(ahead);
        for replica in cluster.running() {
            assert_eq!(sign_once(replica), OK);
            let reply = replica.get("/pith-signing-key.json");
            let (_, max_age) = reply.header("cache-control").split_once('=').unwrap();
            assert!((1..=200).contains(&max_age.parse().unwrap()), "{max_age}");
            let to_rollover = replica.metric("signerd_next_rollover_seconds").unwrap();
            assert!((1.0..=201.0).contains(&to_rollover), "{to_rollover}");
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL, cc and the released programs"]
fn a_role_that_cannot_record_a_jump_signs_with_a_warning_until_the_owner_has_migrated() {
    const REMEDY: &str = "start signerd once as the tables' owner";
    let clock = Clock::new();
    let database = database_on(&clock);
    let owner = database.settings("postgres");
    let mut cluster = Cluster::plan(&[owner.replace("signer@", "guest@"), owner]);
    Release::all()[0].install(&mut cluster.sandbox);
    cluster.set_program(1, "released-signerd");
    let init = "init --origin registry.example --no-recovery";
    cluster.signerd(1, init).ok();
    let guest = "REVOKE CREATE ON SCHEMA public FROM PUBLIC; CREATE ROLE guest LOGIN;
                 GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO guest";
    database.sql("postgres", guest);
    let warns = |cluster: &Cluster| cluster.signerctl(0, "status").stdout.contains(REMEDY);

    cluster.start(0);
    assert_eq!(sign_once(cluster.daemon(0)), OK);
    assert!(warns(&cluster) && cluster.daemon(0).log().contains(REMEDY));
    cluster.signerctl(0, "key rotate --in 7d --yes").ok();

    cluster.set_program(1, "signerd");
    cluster.start(1);
    cluster.kill(1);
    eventually("the warning is gone", || !warns(&cluster));
    cluster.signerd(0, "backup backup").ok();
    clock.set_ahead(DAY);
    assert_doubts(&cluster, 0);
    restart(&mut cluster, 0);
    assert_doubts(&cluster, 0);

    clock.set_ahead(0);
    database.sql("postgres", "REVOKE ALL ON clock, migrations FROM guest");
    restart(&mut cluster, 0);
    assert_eq!(sign_once(cluster.daemon(0)), OK);
    assert!(warns(&cluster));
}
