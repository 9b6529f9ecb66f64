//! One row of the results: the medians of paired measurements, and of their ratios.

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    /// For a count, such as of round trips.
    Nearest(f64),
    Report,
}

#[derive(Clone, Copy)]
pub enum Unit {
    PerSecond,
    /// Given in seconds.
    Milliseconds,
    /// Given in seconds.
    Microseconds,
    /// Given in bytes.
    Mebibytes,
    Bytes,
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

/// Each pair is ours, then what it is held against.
pub fn row(what: &str, unit: Unit, target: Target, pairs: impl IntoIterator<Item = (f64, f64)>) {
    let pairs: Vec<_> = pairs.into_iter().collect();
    let middle = pairs.len() / 2;
    let show = |value: f64| match unit {
        Unit::PerSecond => format!("{value:.0}/s"),
        Unit::Milliseconds => format!("{:.2} ms", value * 1e3),
        Unit::Microseconds => format!("{:.1} µs", value * 1e6),
        Unit::Mebibytes => format!("{:.1} MiB", value / f64::from(1 << 20)),
        Unit::Bytes => format!("{value:.0} B"),
    };
    let ours = sorted(pairs.iter().map(|pair| pair.0))[middle];
    let theirs = sorted(pairs.iter().map(|pair| pair.1))[middle];
    let ratios = sorted(pairs.iter().map(|pair| pair.0 / pair.1));
    let spread = if pairs.len() > 1 {
        format!(" ({:.2} to {:.2})", ratios[0], ratios[pairs.len() - 1])
    } else {
        String::new()
    };
    let verdict = |met| if met { "met" } else { "**missed**" };
    let target = match target {
        Target::AtLeast(bound) => format!("≥ {bound}: {}", verdict(ratios[middle] >= bound)),
        Target::AtMost(bound) => format!("≤ {bound}: {}", verdict(ratios[middle] <= bound)),
        Target::Nearest(count) => {
            format!("≈ {count}: {}", verdict(ratios[middle].round() == count))
        }
        Target::Report => String::new(),
    };
    println!(
        "| {what} | {} | {} | {:.2}{spread} | {target} |",
        show(ours),
        show(theirs),
        ratios[middle]
    );
}
