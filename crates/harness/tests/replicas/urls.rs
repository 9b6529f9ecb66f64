//! Connection strings as libpq takes them.

use pith_signer_harness::{Cluster, Postgres, free_port};

use crate::registry::with_url;

const PASSWORD: &str = "throwaway-password";

#[test]
fn a_url_with_a_password_or_against_tls_is_refused_before_any_connection() {
    let port = free_port();
    let url =
        format!("[postgres]\nurl = 'postgresql://signer:{PASSWORD}@127.0.0.1:{port}/postgres'");
    let cluster = Cluster::plan(&[url]);
    assert!(
        !cluster
            .init()
            .exits(2)
            .says("password_file")
            .stderr
            .contains(PASSWORD)
    );

    let url = format!("postgresql://signer@127.0.0.1:{port}/postgres?sslmode=disable");
    cluster.set_store(0, &format!("[postgres]\nurl = '{url}'\nca_file = 'ca.pem'"));
    cluster.init().exits(2).says("sslmode=disable");
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name_and_no_value_is_repeated() {
    let place = format!("127.0.0.1:{}", free_port());
    let cluster = Cluster::plan(&[String::new()]);
    let refuses = |url: &str, remedy: &str| {
        cluster.set_store(0, &with_url(&url.replace("SECRET", PASSWORD)));
        let refused = cluster.init().exits(2).says(remedy);
        assert!(!refused.stderr.contains(PASSWORD), "{refused:?}");
    };
    refuses(
        &format!("postgresql://signer:12?SECRET=x@{place}/postgres"),
        "password_file",
    );
    for (query, remedy) in [
        ("password=a&SECRET=b", "password_file"),
        ("passfile=SECRET", "password_file"),
        ("sslpassword=SECRET", "sslpassword is not supported"),
        ("service=SECRET", "service is not supported"),
        ("sslcrl=SECRET", "sslcrl is not supported"),
        ("require_auth=md5", "channel_binding=require"),
        ("gssencmode=require", "gssencmode must be"),
        ("sslmode=SECRET", "verify-full"),
        ("sslmode=verify-ca", "sslrootcert"),
        ("sslmode=verify-ca&sslrootcert=system", "sslrootcert"),
        ("sslmode=disable&sslrootcert=system", "sslmode=disable"),
        ("sslcert=client.pem", "sslkey"),
        ("port=1,2", "one for each host"),
        ("pasword=SECRET", "`pasword`"),
        ("SECRET", "no `=`"),
    ] {
        refuses(&format!("postgresql://{place}/postgres?{query}"), remedy);
    }
    refuses(&format!("postgresql://u:a/SECRET@{place}"), "password_file");
    refuses(
        &format!("postgresql://u:SECRET?a=b@{place}"),
        "password_file",
    );
    refuses(&format!("mysql://u:SECRET@{place}?a=b"), "scheme");
    refuses("host=127.0.0.1 password='SECRET", "quote");
    refuses("host=127.0.0.1 password=a SECRET=b", "password_file");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn every_form_reaches_the_database() {
    let database = Postgres::new();
    let port = database.port;
    let sockets = database.sandbox.path("data").display().to_string();
    database.configure(&format!("unix_socket_directories = '{sockets}'"));
    database.stop("fast").ok();
    database.start();
    let cluster = Cluster::plan(&[database.settings("postgres")]);
    cluster.init().ok();
    let plain = database.url("postgres");
    let escaped = sockets.replace('/', "%2F");
    for url in [
        format!("postgresql:///postgres?host={sockets}&port={port}&user=signer"),
        format!("postgres://signer@{escaped}:{port}/postgres"),
        format!("postgresql://signer@127.0.0.1/postgres?port={port}"),
        format!("postgresql://signer@localhost:{port}/postgres?sslmode=allow"),
        format!("hostaddr=127.0.0.1 port = {port} user='signer' dbname=postgres"),
        format!("{plain}?target_session_attrs=primary&gssencmode=disable&client_encoding=UTF8"),
        format!("{plain}?connect_timeout=10&keepalives_count=3&fallback_application_name=x"),
        format!("{plain}?target_session_attrs=read-only&load_balance_hosts=random"),
    ] {
        cluster.set_store(0, &with_url(&url));
        cluster.signerd(0, "check").ok();
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_search_path_in_the_options_says_where_the_store_is() {
    let database = Postgres::new();
    database.sql("postgres", "CREATE SCHEMA registry");
    let url = database.url("postgres") + "?options=-c%20search_path%3Dregistry";
    Cluster::serving(&[with_url(&url)]);
    assert_eq!(
        database.sql("postgres", "SELECT size FROM registry.head"),
        "1"
    );
}
