//! Hosts with habits of their own: a stubborn cache, a redirect to HTTPS, and 403 for a missing file.

use std::thread;

use pith_signer_harness::{Authority, Cluster, Nginx, Reply, free_port};

use crate::registry::{self, Registry};

/// Has `revoked.jsonl`, by a key that was revoked later, and `active.jsonl`. `mirror` was brought
/// up to date twice.
fn with_a_revocation() -> Cluster {
    let cluster = registry::serving();
    let audit = format!("log audit {} --mirror mirror", cluster.daemon(0).url);
    cluster.sign(0, 0..3, "revoked.jsonl");
    let revoke = format!("key revoke {} --reason drill --yes", cluster.active_key(0));
    cluster.signerctl(0, &revoke).ok();
    cluster.auditor(&audit).ok();
    cluster.sign(0, 3..300, "others.jsonl");
    cluster.sign(0, 300..303, "active.jsonl");
    cluster.auditor(&audit).ok();
    cluster
}

/// `options` go on every command.
fn serves_an_auditor(cluster: &Cluster, site: &str, options: &str) {
    let auditor = |arguments: &str| cluster.auditor(&format!("{arguments} {options}")).ok();
    auditor(&format!("key fetch {site} --out keys.json"));
    auditor(&format!("log audit {site} --keys keys.json"));
    auditor(&format!(
        "log audit {site} --keys keys.json --mirror second-mirror"
    ));
    for file in ["revoked.jsonl", "active.jsonl"] {
        let verify = format!("verify {file} --require-logged");
        auditor(&format!("{verify} --keys {site} --log {site}")).says("3 of 3");
        let proofs = auditor(&format!("log proof {file} --log {site}"));
        cluster.sandbox.write("proofs", proofs.stdout);
        auditor(&format!("{verify} --keys keys.json --proof proofs")).says("3 of 3");
    }
}

#[test]
#[ignore = "needs nginx"]
fn a_cache_that_ignores_query_strings_causes_no_accusation() {
    let cluster = registry::serving();
    let nginx = Nginx::caching(&cluster.urls(), "proxy_cache_key $uri;");
    let site = &nginx.url;
    let direct = &cluster.daemon(0).url;
    cluster
        .auditor(&format!("key fetch {site} --out old-keys.json"))
        .ok();
    cluster
        .auditor(&format!("log audit {site} --mirror old-mirror"))
        .ok();
    cluster.signerctl(0, "key rotate --now --yes").ok();
    cluster.signerctl(0, "key rotate --in 14d --yes").ok();
    cluster.sign(0, 0..1, "signed.json");
    cluster
        .auditor(&format!("key fetch {direct} --out keys.json"))
        .ok();
    cluster
        .auditor(&format!("log audit {direct} --mirror mirror"))
        .ok();
    let keys = cluster.sandbox.read("keys.json");
    let cached = Reply::fetch(&format!("{site}/pith-signing-key.json?new"), &[]).unwrap();
    assert_eq!(cached.text(), cluster.sandbox.read("old-keys.json"));

    let commands = [
        format!("log audit {site}"),
        format!("log audit {site} --keys old-keys.json --mirror old-mirror"),
        format!("log audit {site} --keys keys.json"),
        format!("log audit {site} --mirror mirror"),
        format!("key fetch {site} --out keys.json"),
        format!("verify signed.json --keys old-keys.json --log {site} --require-logged"),
        format!("verify signed.json --keys keys.json --log {site} --require-logged"),
    ];
    // Side by side, since each may wait some seconds for the cache.
    thread::scope(|scope| {
        for command in &commands {
            scope.spawn(|| {
                let run = cluster.auditor(command);
                assert!([0, 3].contains(&run.code), "{run:#?}");
            });
        }
    });
    assert!(!cluster.has_evidence());
    assert!(!cluster.sandbox.path("old-mirror/evidence").exists());
    assert_eq!(cluster.sandbox.read("keys.json"), keys);
}

#[test]
#[ignore = "needs nginx"]
fn a_redirect_to_https_is_followed_under_a_private_authority() {
    let cluster = with_a_revocation();
    let sandbox = &cluster.sandbox;
    Authority::new(sandbox, "ca").issue(sandbox, "site", "127.0.0.1");
    Authority::new(sandbox, "other-ca");
    let secure = format!("127.0.0.1:{}", free_port());
    let https = format!(
        "server {{
            listen {secure} ssl;
            ssl_certificate {:?};
            ssl_certificate_key {:?};
            location / {{ proxy_pass {}; }}
        }}",
        sandbox.path("site.pem"),
        sandbox.path("site.key"),
        cluster.daemon(0).url
    );
    let nginx = Nginx::start(&https, &format!("return 301 https://{secure}$request_uri;"));
    for options in ["", "--ca-file other-ca.pem"] {
        cluster
            .auditor(&format!("log audit {} {options}", nginx.url))
            .exits(4);
    }
    serves_an_auditor(&cluster, &nginx.url, "--ca-file ca.pem");
}

#[test]
#[ignore = "needs nginx"]
fn a_mirror_whose_host_answers_403_for_a_missing_file_is_a_whole_site() {
    let mut cluster = with_a_revocation();
    cluster.sign(0, 303..304, "too-new.json");
    cluster.stop(0);
    let root = cluster.sandbox.path("mirror");
    let nginx = Nginx::start("", &format!("root {root:?}; try_files $uri =403;"));
    let site = &nginx.url;
    let missing = Reply::fetch(&format!("{site}/log/tile/0/999"), &[]).unwrap();
    assert_eq!(missing.status, 403);
    serves_an_auditor(&cluster, site, "");
    let verify = format!("verify too-new.json --keys keys.json --log {site} --require-logged");
    cluster.auditor(&verify).exits(3);
}
