//! The Python package's `verify`, beside the least that a Python program could do without it.

use std::fmt::Write;

use pith_signer_harness::documents::record;

use crate::{
    figure::{Target::*, Unit::*, row},
    rounds,
    signer::Signer,
};

const RECORDS: u64 = 10_000;

pub fn run() {
    let signer = Signer::plain();
    let sandbox = &signer.sandbox;
    let mut records = String::new();
    (0..RECORDS).for_each(|number| writeln!(records, "{}", record(number)).unwrap());
    sandbox.write("records.jsonl", records);
    let signed = sandbox.run("signerctl sign records.jsonl").ok().stdout;
    sandbox.write("signed.jsonl", signed);
    let keys = signer.daemons[0].get("/pith-signing-key.json");
    sandbox.write("keys.json", keys.text());
    sandbox.write("rates.py", include_str!("rates.py"));
    let pair = |_| {
        let rates = sandbox.run("python3 rates.py signed.jsonl keys.json");
        let rates = rates.ok().json();
        (rates[0].as_f64().unwrap(), rates[1].as_f64().unwrap())
    };
    row(
        "Python's `verify`, against `cryptography` and `json`",
        PerSecond,
        AtLeast(1.0),
        rounds().map(pair),
    );
}
