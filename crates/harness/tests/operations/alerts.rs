//! The alert rules, on series that are scraped from real daemons through real faults.

use std::collections::BTreeMap;

use pith_signer_harness::{Cluster, Daemon, Postgres, eventually, repository};
use serde_json::{Value, json};

use crate::replicas::{copy_files, put_back, wait_for};

const SHRANK: &str = "SignerLogShrank";
const KEYS_CHANGED: &str = "SignerKeyHistoryChanged";

/// What Prometheus would hold, with a scrape each minute.
#[derive(Default)]
struct Recording {
    /// Each minute's samples, by series.
    scrapes: Vec<BTreeMap<String, String>>,
    expectations: Vec<Value>,
}

impl Recording {
    /// Each daemon's metrics listener has a new address at each start, as a pod has.
    fn scrape(&mut self, cluster: &Cluster, minutes: usize) {
        cluster.running().for_each(wait_for_a_head_check);
        let samples: BTreeMap<_, _> = cluster.running().flat_map(samples).collect();
        self.scrapes.extend(vec![samples; minutes]);
    }

    /// Of the two alerts under test, at the last scrape.
    fn expect_firing(&mut self, names: &[&str]) {
        let sample = |name| json!({"labels": format!("{{alertname=\"{name}\"}}"), "value": 1});
        let firing = format!("ALERTS{{alertstate='firing', alertname=~'{SHRANK}|{KEYS_CHANGED}'}}");
        self.expectations.push(json!({
            "expr": format!("count by (alertname) ({firing})"),
            "eval_time": format!("{}m", self.scrapes.len() - 1),
            "exp_samples": names.iter().map(sample).collect::<Vec<_>>(),
        }));
    }

    fn check(&self, cluster: &Cluster) {
        let names = self.scrapes.iter().flat_map(BTreeMap::keys);
        let all: BTreeMap<_, _> = names.map(|name| (name, self.values(name))).collect();
        let input = |(name, values)| json!({"series": name, "values": values});
        let test = json!({
            "rule_files": [repository().join("deploy/prometheus/alerts.yaml")],
            "tests": [{
                "interval": "1m",
                "input_series": all.into_iter().map(input).collect::<Vec<_>>(),
                "promql_expr_test": self.expectations,
            }],
        });
        cluster.sandbox.write("test.yaml", test.to_string());
        cluster.sandbox.run("promtool test rules test.yaml").ok();
    }

    fn values(&self, name: &str) -> String {
        let value =
            |scrape: &BTreeMap<_, String>| scrape.get(name).cloned().unwrap_or("stale".into());
        let values: Vec<_> = self.scrapes.iter().map(value).collect();
        values.join(" ")
    }
}

/// One scrape stands for minutes here, in which the store's size would long have been read again.
fn wait_for_a_head_check(daemon: &Daemon) {
    eventually("a daemon that signs has read the store's size", || {
        let samples = samples(daemon);
        let value = |name: &str| {
            let sample = samples.iter().find(|(series, _)| series.starts_with(name));
            sample.map(|(_, value)| value.parse::<f64>().unwrap())
        };
        value("signerd_ready") == Some(0.0)
            || value("signerd_store_entries") == value("signerd_log_entries")
    });
}

/// Of the series that have no labels of their own.
fn samples(daemon: &Daemon) -> Vec<(String, String)> {
    let instance = daemon.metrics.as_ref().unwrap();
    let reply = daemon.probe("/metrics");
    let lines = reply
        .text()
        .lines()
        .filter(|line| !line.contains(['#', '{']));
    let sample = |line: &str| {
        let (name, value) = line.split_once(' ').unwrap();
        let series = format!("{name}{{job=\"pith-signer\", instance=\"{instance}\"}}");
        (series, value.to_owned())
    };
    lines.map(sample).collect()
}

/// Replica 0 has signed since the database's files were copied, and raised nothing. Replica 1 has yet
/// to start.
fn with_something_to_lose() -> (Postgres, Cluster, Recording) {
    let database = Postgres::new();
    let mut cluster = Cluster::plan(&vec![database.settings("postgres"); 2]);
    cluster.init().ok();
    copy_files(&database);
    cluster.start(0);
    let mut recording = Recording::default();
    recording.scrape(&cluster, 3);
    cluster.signerctl(0, "sign --raw r0.toml").ok();
    for _ in 0..4 {
        recording.scrape(&cluster, 1);
        recording.expect_firing(&[]);
    }
    (database, cluster, recording)
}

#[test]
#[ignore = "needs PostgreSQL and promtool"]
fn a_database_that_is_put_back_raises_an_alert_and_one_that_is_down_does_not() {
    let (database, cluster, mut recording) = with_something_to_lose();
    let audit = format!("log audit {} --mirror mirror", cluster.daemon(0).url);
    cluster.signerctl(0, &audit).ok();
    database.stop("fast").ok();
    wait_for(cluster.daemon(0), "STORE_UNAVAILABLE");
    recording.scrape(&cluster, 3);
    recording.expect_firing(&[]);

    database.start();
    put_back(&database);
    wait_for(cluster.daemon(0), "READ_ONLY");
    recording.scrape(&cluster, 1);
    recording.expect_firing(&[SHRANK]);

    cluster.signerd(1, "restore --log mirror --yes").ok();
    wait_for(cluster.daemon(0), "ready");
    recording.scrape(&cluster, 1);
    recording.expect_firing(&[]);
    recording.check(&cluster);
}

#[test]
#[ignore = "needs PostgreSQL and promtool"]
fn a_rollback_that_no_new_pod_can_see_raises_an_alert() {
    let (database, mut cluster, mut recording) = with_something_to_lose();
    cluster.kill(0);
    put_back(&database);
    recording.scrape(&cluster, 10);
    cluster.start(1);
    wait_for(cluster.daemon(1), "ready");
    recording.scrape(&cluster, 1);
    recording.expect_firing(&[SHRANK]);
    recording.check(&cluster);
}

#[test]
#[ignore = "needs PostgreSQL and promtool"]
fn a_key_change_between_one_pod_and_the_next_raises_an_alert_and_a_new_pod_alone_does_not() {
    let (_database, mut cluster, mut recording) = with_something_to_lose();
    cluster.kill(0);
    cluster.start(1);
    recording.scrape(&cluster, 20);
    recording.expect_firing(&[]);

    cluster.signerctl(1, "key rotate --now --yes").ok();
    cluster.kill(1);
    recording.scrape(&cluster, 90);
    cluster.start(0);
    recording.scrape(&cluster, 1);
    recording.expect_firing(&[KEYS_CHANGED]);
    recording.scrape(&cluster, 20);
    recording.expect_firing(&[]);
    recording.check(&cluster);
}
