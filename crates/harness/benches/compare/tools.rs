//! `signerctl` in bulk. Times are of whole runs, with the program's start.

use std::{
    fs::File,
    io::{BufWriter, Write},
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use pith_signer_harness::{Sandbox, documents::record, peak_memory};
use serde_json::json;

use crate::{
    figure::{Target::*, Unit::*, row},
    load::{BATCHES, measure},
    raw, rounds, setting,
    signer::Signer,
};

const PYTHON_CANON: &str = "import json, sys
value = json.loads(open(sys.argv[1], 'rb').read())
sys.stdout.buffer.write(json.dumps(value, sort_keys=True, separators=(',', ':'), ensure_ascii=False).encode())";

pub fn run() {
    let signer = Signer::plain();
    let many = setting("BENCH_RECORDS", 1_500_000);
    let sandbox = &signer.sandbox;
    let few = many / 10;
    canon(sandbox);
    for (name, count) in [("few.jsonl", few), ("many.jsonl", many)] {
        let mut file = BufWriter::new(File::create(sandbox.path(name)).unwrap());
        (0..count).for_each(|number| writeln!(file, "{}", record(number)).unwrap());
        file.into_inner().unwrap().sync_all().unwrap();
    }
    let (_, little_memory) = timed(sandbox, "signerctl sign few.jsonl", Some("signed.jsonl"));
    sandbox.run("sync --file-system .").ok();
    let url = &signer.daemons[0].url;
    for (what, line) in [
        ("log audit", format!("signerctl log audit {url}")),
        (
            "verify",
            format!("signerctl verify signed.jsonl --keys {url}"),
        ),
    ] {
        let pairs = rounds().map(|_| {
            (
                few as f64 / timed(sandbox, &line, None).0,
                raw::verification(),
            )
        });
        row(
            &format!("`{what}` of {few}, against raw verification"),
            PerSecond,
            AtLeast(0.8),
            pairs,
        );
    }

    let runs: Vec<_> = rounds()
        .take(3)
        .map(|_| {
            (
                timed(sandbox, "signerctl sign many.jsonl", None),
                measure(&signer, BATCHES).rate,
            )
        })
        .collect();
    let rates = runs
        .iter()
        .map(|((seconds, _), batched)| (many as f64 / seconds, *batched));
    row(
        &format!("`sign` of {many} records, against batches of digests"),
        PerSecond,
        AtLeast(0.5),
        rates,
    );
    row(
        "Its peak memory, against a tenth of the records",
        Mebibytes,
        Report,
        runs.iter().map(|((_, memory), _)| (*memory, little_memory)),
    );
}

fn canon(sandbox: &Sandbox) {
    let item = |number| json!({ "record": record(number), "score": rand::random::<f64>(), "note": "naïve \"quoted\"\n", "rank": number });
    let length = item(0).to_string().len() as u64;
    sandbox.write(
        "large.json",
        json!({ "items": (0..(10 << 20) / length).map(item).collect::<Vec<_>>() }).to_string(),
    );
    sandbox.write("canon.py", PYTHON_CANON);
    // Not through a version manager's shim, whose start would count against Python.
    sandbox.write("which.py", "import sys; print(sys.executable)");
    let lines = [
        "signerctl canon large.json".into(),
        format!(
            "{} canon.py large.json",
            sandbox.run("python3 which.py").ok().stdout
        ),
    ];
    assert_eq!(
        sandbox.run(&lines[0]).ok().stdout,
        sandbox.run(&lines[1]).ok().stdout
    );
    let pairs = rounds().map(|_| {
        lines
            .each_ref()
            .map(|line| 1.0 / timed(sandbox, line, None).0)
            .into()
    });
    row(
        "`canon` of 10 MiB, against Python's `json`",
        PerSecond,
        AtLeast(3.0),
        pairs,
    );
}

/// Seconds, and the peak memory in bytes.
fn timed(sandbox: &Sandbox, line: &str, output: Option<&str>) -> (f64, f64) {
    let stdout = output.map_or(Stdio::null(), |name| {
        File::create(sandbox.path(name)).unwrap().into()
    });
    let started = Instant::now();
    let mut child = sandbox
        .command(line)
        .stdout(stdout)
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let id = child.id();
    let watcher = thread::spawn(move || {
        let sample = || {
            thread::sleep(Duration::from_millis(50));
            peak_memory(id)
        };
        std::iter::from_fn(sample).max().unwrap_or(0)
    });
    assert!(child.wait().unwrap().success(), "{line}");
    (
        started.elapsed().as_secs_f64(),
        watcher.join().unwrap() as f64,
    )
}
