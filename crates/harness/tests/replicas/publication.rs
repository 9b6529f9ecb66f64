//! Logical replication of every table, as change-data capture and online upgrades set it up.

use pith_signer_harness::{Cluster, Postgres, Release, eventually};

use crate::registry::{Registry, as_guest};

const PUBLISH: &str = "CREATE PUBLICATION everything FOR ALL TABLES";

/// The tables in which a publication would refuse an update.
const WITHOUT_IDENTITY: &str = "
    SELECT relname FROM pg_class
    WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND relreplident <> 'f'
      AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = pg_class.oid AND indisprimary)";

#[test]
#[ignore = "needs PostgreSQL"]
fn a_new_store_can_be_published_from_the_start() {
    let database = Postgres::new();
    database.sql("postgres", PUBLISH);
    let cluster = Cluster::serving(&[database.settings("postgres")]);
    cluster.sign(0, "published").ok();
    cluster.signerctl(0, "key rotate --now --yes").ok();
    assert_eq!(database.sql("postgres", WITHOUT_IDENTITY), "");
}

#[test]
#[ignore = "needs PostgreSQL and the released programs"]
fn a_released_store_can_be_published_once_this_version_has_started_on_it() {
    for release in Release::all() {
        let database = Postgres::new();
        let mut cluster = Cluster::plan(&vec![database.settings("postgres"); 2]);
        release.install(&mut cluster.sandbox);
        cluster.set_program(0, "released-signerd");
        cluster.init().ok();
        cluster.start(0);
        cluster.sign(0, "before").ok();
        database.sql("postgres", PUBLISH);
        cluster.start(1);
        cluster.sign(1, "by this version").ok();
        cluster.sign_eventually(0, "by the released one");
        assert_eq!(database.sql("postgres", WITHOUT_IDENTITY), "");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_that_cannot_alter_the_tables_is_given_a_remedy_that_works() {
    let database = Postgres::new();
    let mut cluster = Cluster::plan(&[database.settings("postgres")]);
    cluster.init().ok();
    database.sql("postgres", "ALTER TABLE head REPLICA IDENTITY DEFAULT");
    cluster.set_store(0, &as_guest(&database));
    cluster.start(0);
    cluster.sign(0, "not published").ok();

    database.sql("postgres", PUBLISH);
    // In early releases of PostgreSQL 12, only a new session notices such a publication.
    cluster.kill(0);
    cluster.start(0);
    let mut readiness = String::new();
    eventually("the replica names the cause", || {
        readiness = cluster.daemon(0).probe("/readyz").text().into();
        readiness.contains("replica identity")
    });
    database.sql("postgres", readiness.split('`').nth(1).unwrap());
    cluster.sign_eventually(0, "published");
}
