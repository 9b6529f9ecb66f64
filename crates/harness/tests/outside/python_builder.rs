//! A Python builder under a forking server, while the registry changes under it.

use std::{
    process::{Child, Stdio},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
};

use pith_signer_harness::{Cluster, Postgres, Reply, eventually, free_port};
use rustix::process::{Pid, Signal, kill_process};

/// Both objects are used before the fork, so that each worker inherits open connections.
const APPLICATION: &str = r#"
import os
import pith_signer

client = pith_signer.Client()
registry = pith_signer.Registry(os.environ["SITE"], trust=os.environ["PIN"], keys_file="keys.json")
assert registry.verify(client.sign({"warm": True}))

def application(request, respond):
    signed = client.sign('{"path": "%s"}' % request["PATH_INFO"])
    verdict = registry.verify(signed)
    respond("200 OK" if verdict else "500 Not valid", [("Worker", str(os.getpid()))])
    return [signed.encode() if verdict else repr(verdict).encode()]
"#;

struct Gunicorn(Child);

impl Drop for Gunicorn {
    /// Its workers would outlive a kill.
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.0), Signal::INT);
        let _ = self.0.wait();
    }
}

#[test]
#[ignore = "needs PostgreSQL, gunicorn and the Python package"]
fn no_call_is_lost_or_crossed_over_a_rollover_and_a_killed_replica() {
    let database = Postgres::new();
    let mut cluster = Cluster::serving(&vec![database.settings("postgres"); 2]);
    let pin = cluster.signerctl(0, "status --json").json()["pin"].take();
    let site = cluster.daemon(1).url.clone();
    cluster.sandbox.write("builder.py", APPLICATION);
    let address = format!("127.0.0.1:{}", free_port());
    let line = format!(
        "gunicorn --preload --workers 3 --threads 2 --no-control-socket --bind {address} builder:application"
    );
    let mut command = cluster.sandbox.command(&line);
    command
        .env("SIGNER_SERVER", cluster.options(0).servers.join(","))
        .env("SIGNER_TOKEN_FILE", "builder.token")
        .env("SITE", &site)
        .env("PIN", pin.as_str().unwrap());
    let _server = Gunicorn(command.stderr(Stdio::null()).spawn().unwrap());
    let get = |path: &str| Reply::fetch(&format!("http://{address}{path}"), &[]);
    eventually("the builder serves", || get("/").is_ok());

    let count = AtomicUsize::new(0);
    let is_done = AtomicBool::new(false);
    let call_until_done = || {
        let mut replies = Vec::new();
        while !is_done.load(Relaxed) {
            let path = format!("/{}", count.fetch_add(1, Relaxed));
            replies.push((get(&path), path));
        }
        replies
    };
    let wait_for_more_calls = || {
        let wanted = count.load(Relaxed) + 40;
        eventually("more calls are made", || count.load(Relaxed) > wanted);
    };
    let replies: Vec<_> = thread::scope(|scope| {
        let callers = [(); 6].map(|()| scope.spawn(call_until_done));
        let changes = scope.spawn(|| {
            wait_for_more_calls();
            cluster.signerctl(1, "key rotate --now --yes").ok();
            wait_for_more_calls();
            cluster.kill(0);
            wait_for_more_calls();
        });
        let changed = changes.join();
        is_done.store(true, Relaxed);
        changed.unwrap();
        callers
            .into_iter()
            .flat_map(|caller| caller.join().unwrap())
            .collect()
    });

    let mut workers = std::collections::BTreeSet::new();
    let mut keys = workers.clone();
    for (reply, path) in replies {
        let reply = reply.unwrap();
        assert_eq!(reply.status, 200, "{}", reply.text());
        assert_eq!(reply.json()["canonical_record"]["path"], path);
        workers.insert(reply.header("worker").to_owned());
        keys.insert(reply.json()["receipt"]["key_id"].to_string());
    }
    assert!(workers.len() > 1);
    assert_eq!(keys.len(), 2);
}
