//! The parts that inject faults really do so. One that did nothing would let every run pass.

use std::{fs, process::Stdio, thread, time::Duration};

use pith_signer_core::time::Time;
use pith_signer_harness::{
    Clock, Cluster, Cut, Kind, Machine, Pooler, Postgres, Power, Proxy, Run, Sandbox, Ways,
    eventually,
};

const HALF_AN_HOUR: i64 = 1800;

fn psql(database: &Postgres, port: u16) -> std::process::Command {
    database.command(&format!(
        "psql --no-psqlrc --tuples-only --no-align postgresql://signer@127.0.0.1:{port}/postgres"
    ))
}

fn signed_at(cluster: &Cluster) -> Time {
    let run = cluster.signerctl(0, "sign --raw r0.toml").ok();
    let start = run.stdout.find("\"signed_at\"").expect(&run.stdout);
    let time = run.stdout[start..].split('"').nth(3).unwrap();
    time.parse().unwrap()
}

fn assert_signs_by(clock: &Clock, cluster: &Cluster) {
    let before = signed_at(cluster);
    clock.set_ahead(HALF_AN_HOUR);
    assert!(signed_at(cluster).since(before).as_secs() >= HALF_AN_HOUR as u64);
}

#[test]
#[ignore = "needs cc"]
fn a_running_daemons_clock_can_be_stepped() {
    let clock = Clock::new();
    let mut cluster = Cluster::plan(&[String::new()]);
    cluster.set_environment(0, clock.environment());
    cluster.init().ok();
    cluster.start(0);
    assert_signs_by(&clock, &cluster);
}

#[test]
#[ignore = "needs PostgreSQL and cc"]
fn a_running_databases_clock_can_be_stepped_and_its_timers_still_fire() {
    let clock = Clock::new();
    let database = Postgres::on(Machine {
        clock: Some(clock.clone()),
        ..Machine::default()
    });
    assert_signs_by(&clock, &Cluster::serving(&[database.settings("postgres")]));

    // The bounds on holding the head rest on the server's timers.
    let slow = b"SET statement_timeout = 100; SELECT pg_sleep(30)";
    Run::of(&mut psql(&database, database.port), slow).says("statement timeout");
}

#[test]
#[ignore = "needs PostgreSQL, unshare, and user namespaces"]
fn a_databases_disk_can_be_filled_and_freed() {
    let database = Postgres::on(Machine {
        small_disk: true,
        ..Machine::default()
    });
    let grow = "CREATE TABLE grown AS SELECT generate_series(1, 1000)";
    // A database's first connection writes a file.
    database.sql("postgres", "SELECT 1");
    database.fill_disk();
    Run::of(&mut psql(&database, database.port), grow.as_bytes()).says("No space left on device");
    database.free_disk();
    database.sql("postgres", grow);

    let standby = database.synchronous_standby();
    database.stop("immediate").ok();
    standby.promote();
    assert_eq!(
        standby.sql(
            "postgres",
            "DELETE FROM grown WHERE generate_series = 7 RETURNING *"
        ),
        "7"
    );
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn the_pooler_moves_a_client_from_session_to_session() {
    let database = Postgres::new();
    let pooler = Pooler::new(&database);
    eventually("two transactions have different sessions", || {
        let twice = b"SELECT pg_backend_pid(); SELECT pg_sleep(0.3); SELECT pg_backend_pid(); SELECT pg_backend_pid()";
        let run = Run::of(&mut psql(&database, pooler.port), twice).ok();
        let sessions: Vec<_> = run.stdout.split_whitespace().collect();
        sessions[1] != sessions[2]
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_black_hole_for_replies_lets_requests_land_and_answers_once_healed() {
    let database = Postgres::new();
    database.sql("postgres", "CREATE TABLE rows (number int)");
    let proxy = Proxy::new(&database);
    let trap = proxy.hold_when(|seen| seen[0].kind == Kind::Query);
    let mut command = psql(&database, proxy.port);
    command.args(["--command", "INSERT INTO rows VALUES (1)"]);
    let mut client = command.stdout(Stdio::null()).spawn().unwrap();
    let held = trap();
    assert_eq!(database.sql("postgres", "TABLE rows"), "");
    held.black_hole(Ways::Replies);
    eventually("it lands", || database.sql("postgres", "TABLE rows") == "1");
    thread::sleep(Duration::from_millis(200));
    assert_eq!(client.try_wait().unwrap(), None);
    proxy.heal();
    assert!(client.wait().unwrap().success());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_message_of_a_commit_can_be_held() {
    let database = Postgres::new();
    let proxy = Proxy::new(&database);
    let cluster = Cluster::serving(&[proxy.settings(), database.settings("postgres")]);
    let sign_on = |replica| drop(cluster.signerctl(replica, "sign --raw r0.toml").ok());
    let sign = || sign_on(0);
    eventually("both kinds of commit have passed", || {
        sign();
        proxy.beginnings_of_commits().is_some()
    });
    let beginnings = proxy.beginnings_of_commits().unwrap();
    for kind in [Kind::Bind, Kind::Execute, Kind::Sync, Kind::ReadyForQuery] {
        assert!(beginnings.concat().iter().any(|one| one.kind == kind));
    }
    for beginning in &beginnings {
        let trap = proxy.hold_after(beginning);
        thread::scope(|scope| {
            let held = scope.spawn(|| trap().message);
            // A replica locks the head first after another has written, and otherwise does not.
            let mut turns = [0, 0, 0, 1].into_iter().cycle();
            while !held.is_finished() {
                sign_on(turns.next().unwrap());
            }
            assert_eq!(held.join().ok().as_ref(), beginning.last());
        });
    }
    let trap = proxy.hold_next_commit();
    thread::scope(|scope| {
        scope.spawn(sign);
        trap().cut(Cut::AfterItLands);
    });
}

#[test]
#[ignore = "needs cc, Python, and LD_PRELOAD"]
fn a_power_cut_keeps_only_the_bytes_and_names_that_were_synced() {
    const PROGRAM: &str = "
import os
def write(name, text, sync):
    file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.write(file, text)
    if sync:
        os.fsync(file)
os.chdir('disk')
write('grown', b'kept', True)
write('unsynced', b'lost', False)
write('temporary', b'new', True)
os.rename('temporary', 'renamed')
os.fsync(os.open('.', os.O_RDONLY))
write('grown', b' and lost', False)
write('unnamed', b'lost', True)
os.rename('renamed', 'old')
";
    let sandbox = Sandbox::new();
    sandbox.write("disk/old", "old");
    let mut power = Power::to(&sandbox.path("disk"));
    let mut python = sandbox.command("python3 -");
    Run::of(python.envs(power.environment()), PROGRAM.as_bytes()).ok();
    assert_eq!(power.cut(|| false), 2);
    let read = |name| sandbox.read(&format!("disk/{name}"));
    assert_eq!(
        ["grown", "unsynced", "renamed", "old"].map(read),
        ["kept", "", "new", "old"]
    );
    assert_eq!(fs::read_dir(sandbox.path("disk")).unwrap().count(), 4);
}
