//! Behind PgBouncer, which may give each transaction another server session.

use pith_signer_harness::{Cluster, Pooler, Postgres, Run};

use crate::registry::Registry;

/// More than the pooler has server sessions, which take turns.
const TURNS: usize = 20;

/// As another client of the pooler, in every server session. Returns each answer.
fn in_every_session(database: &Postgres, pooler: &Pooler, sql: &str) -> String {
    let mut psql = database.command(&format!("psql --no-psqlrc -qtA {}", pooler.url()));
    let script = format!("{sql};\n").repeat(TURNS);
    Run::of(&mut psql, script.as_bytes()).ok().stdout
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_crash_loses_nothing_though_the_servers_default_is_not_to_wait_for_the_disk() {
    let database = Postgres::new();
    database.configure("synchronous_commit = off\nwal_writer_delay = 10s");
    database.stop("fast").ok();
    database.start();
    let pooler = Pooler::with(&database, "server_reset_query_always = 1");
    let mut cluster = Cluster::serving(&[pooler.settings()]);
    for number in 0..TURNS {
        cluster.sign(0, &number.to_string()).ok();
    }
    let released = cluster.head(0).size;
    cluster.kill(0);
    database.stop("immediate").ok();
    database.start();
    let kept = database.sql("postgres", "SELECT size FROM head");
    assert_eq!(kept, released.to_string());
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn what_other_clients_leave_in_a_session_does_not_reach_a_commit() {
    let database = Postgres::new();
    let default = "ALTER DATABASE postgres SET synchronous_commit = remote_apply";
    database.sql("postgres", default);
    let pooler = Pooler::new(&database);
    let mut cluster = Cluster::serving(&[pooler.settings()]);
    database.sql(
        "postgres",
        "CREATE TABLE settings AS SELECT '' AS used LIMIT 0;
         CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
             INSERT INTO settings VALUES
                 (current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation'));
             RETURN NULL;
         END $$;
         CREATE TRIGGER note AFTER INSERT ON chunks FOR EACH ROW EXECUTE FUNCTION note()",
    );
    let leftovers = "SET search_path = ''\\; SET synchronous_commit = off\\; \
                     SET default_transaction_read_only = on\\; \
                     SET default_transaction_isolation = serializable\\; SET statement_timeout = 500";
    in_every_session(&database, &pooler, leftovers);
    cluster.sign(0, "running").ok();
    cluster.sign(0, "with no lock taken first").ok();
    cluster.kill(0);
    cluster.start(0);
    cluster.sign(0, "started again").ok();
    assert!(cluster.has_logged(0, "running"));
    let used = database.sql("postgres", "SELECT DISTINCT used FROM settings");
    assert_eq!(used, "remote_apply, read committed");
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn replicas_need_no_prepared_statements_and_leave_nothing_in_a_session() {
    let database = Postgres::new();
    let pooler = Pooler::with(&database, "max_prepared_statements = 0");
    let cluster = Cluster::serving(&[pooler.settings(), pooler.settings()]);
    cluster.sign(0, "before").ok();
    cluster.signerctl(1, "key rotate --now --yes").ok();
    cluster.sign(0, "after").ok();
    cluster.mirror(1);
    cluster.signerd(0, "backup file").ok();

    let left = "SELECT name FROM pg_prepared_statements UNION
                SELECT name FROM pg_settings WHERE source = 'session' AND setting <> reset_val
                    AND name NOT IN ('application_name', 'client_encoding')";
    assert_eq!(in_every_session(&database, &pooler, left), "");
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn statement_mode_is_refused_by_name() {
    let database = Postgres::new();
    let cluster = Cluster::plan(&[database.settings("postgres")]);
    cluster.init().ok();
    let pooler = Pooler::with(&database, "pool_mode = statement");
    cluster.set_store(0, &pooler.settings());
    for (command, status) in [("serve", 4), ("check", 1)] {
        let refused = cluster.signerd(0, command).exits(status);
        refused.says("statement mode").says("pool_mode");
    }
}
