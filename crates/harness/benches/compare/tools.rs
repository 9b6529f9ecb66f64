//! `signerctl` in bulk. Times are of whole runs, with the program's start.

use std::{
    fs::File,
    io::{BufWriter, Write},
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use pith_signer_harness::{Sandbox, documents::record, peak_memory};
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::json;

use crate::{
    figure::{Target::*, Unit::*, row},
    load::{BATCHES, measure},
    raw, rounds, setting,
    signer::Signer,
};

const BULK_RECORDS: u64 = 20_000;
const PYTHON_CANON: &str = "import json, sys
value = json.loads(open(sys.argv[1], 'rb').read())
sys.stdout.buffer.write(json.dumps(value, sort_keys=True, separators=(',', ':'), ensure_ascii=False).encode())";

pub fn run() {
    let signer = Signer::plain();
    let many = setting("BENCH_RECORDS", 1_500_000);
    let sandbox = &signer.sandbox;
    let few = many / 10;
    canon(sandbox);
    with_the_log();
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

/// What consulting the log adds to verifying, whatever order the records come in.
fn with_the_log() {
    let signer = Signer::plain();
    let sandbox = &signer.sandbox;
    let url = &signer.daemons[0].url;
    let records = (0..BULK_RECORDS).map(|number| format!("{}\n", record(number)));
    sandbox.write("records.jsonl", records.collect::<String>());
    let signed = sandbox.run("signerctl sign records.jsonl").ok().stdout;
    sandbox.write("ordered.jsonl", &signed);
    let mut lines: Vec<_> = signed.split_inclusive('\n').collect();
    lines.shuffle(&mut StdRng::seed_from_u64(1));
    sandbox.write("shuffled.jsonl", lines.concat());
    sandbox
        .run(&format!("signerctl key fetch {url} --out keys.json"))
        .ok();

    for (order, file) in [
        ("in signing order", "ordered.jsonl"),
        ("shuffled", "shuffled.jsonl"),
    ] {
        let plain = format!("signerctl verify {file} --keys keys.json");
        let logged = format!("{plain} --log {url} --require-logged");
        let proofs = format!("signerctl log proof {file} --log {url}");
        let seconds = |line: &str| timed(sandbox, line, None).0;
        for (what, line) in [
            ("verify --log URL", logged),
            ("log proof --log URL", proofs),
        ] {
            row(
                &format!("`{what}` of {BULK_RECORDS}, {order}, against plain `verify`"),
                Milliseconds,
                AtMost(2.0),
                rounds().map(|_| (seconds(&line), seconds(&plain))),
            );
        }
    }
}

fn canon(sandbox: &Sandbox) {
    let item = |number| {
        json!({
            "record": record(number),
            "score": rand::random::<f64>(),
            "note": "naïve \"quoted\"\n",
            "rank": number,
        })
    };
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
    let seconds = started.elapsed().as_secs_f64();
    (seconds, watcher.join().unwrap() as f64)
}
