//! The benchmark. Run it with `scripts/bench [SECTION...]`; docs/performance.md has the method.
//!
//! Every figure is a ratio of two measurements that are made one after the other, in several rounds.

mod apis;
mod custody;
mod distance;
mod figure;
mod large;
mod load;
mod peer;
mod python;
mod raw;
mod replicas;
mod signer;
mod tools;
mod variants;
mod vault;
mod wire;

use std::{env, time::Duration};

/// A number from the environment, for a quicker or a longer run.
fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| {
        value
            .parse()
            .unwrap_or_else(|_| panic!("{name} is not a whole number"))
    })
}

fn rounds() -> std::ops::Range<u64> {
    0..setting("BENCH_ROUNDS", 5)
}

fn round_length() -> Duration {
    Duration::from_secs(setting("BENCH_SECONDS", 3))
}

fn main() {
    if let Ok(module) = env::var(custody::DIRECT_MODULE) {
        return custody::print_direct_rate(&module);
    }
    let sections: [(&str, fn()); 11] = [
        ("raw", peer::against_raw),
        ("vault", peer::against_vault),
        ("replicas", replicas::run),
        ("python", python::run),
        ("custody", custody::with_vault),
        ("softhsm", custody::in_a_token),
        ("rollover", variants::rollover),
        ("witnesses", variants::witnessed),
        ("tools", tools::run),
        ("large", large::run),
        ("variants", variants::run),
    ];
    let wanted: Vec<_> = env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let names = sections.map(|section| section.0);
    assert!(
        wanted.iter().all(|name| names.contains(&name.as_str())),
        "the sections are {names:?}"
    );
    for (name, run) in sections
        .into_iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        println!(
            "\n## {name}\n\n| | Ours | Against | Ratio (lowest to highest) | Target |\n|---|---|---|---|---|"
        );
        run();
    }
}
