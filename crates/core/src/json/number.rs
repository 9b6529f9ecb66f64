//! Doubles, written as Python's `repr` writes them.

use std::fmt::Write;

use super::Problem;

/// Appends the canonical form of a valid JSON number that has a fraction or an exponent.
pub(super) fn write_double(
    literal: &str,
    has_exponent: bool,
    out: &mut String,
) -> Result<(), Problem> {
    // A decimal of at most 15 digits survives the round trip, so it is its own shortest form.
    if !has_exponent
        && literal.len() <= 16
        && !literal.trim_start_matches('-').starts_with("0.0000")
    {
        let trimmed = literal.trim_end_matches('0');
        out.push_str(trimmed);
        if trimmed.ends_with('.') {
            out.push('0');
        }
        return Ok(());
    }
    let value = literal
        .parse::<f64>()
        .ok()
        .filter(|value| value.is_finite())
        .ok_or(Problem::Overflow)?;
    if value.is_sign_negative() {
        out.push('-');
    }
    // Ryu breaks a tie to even, as Python does and Rust's own formatting does not. It also changes to
    // an exponent at 1e16, as Python does, but keeps plain digits for one more power of ten below.
    let mut buffer = ryu::Buffer::new();
    let shortest = buffer.format_finite(value.abs());
    if let Some((mantissa, exponent)) = shortest.split_once('e') {
        let (sign, digits) = exponent
            .strip_prefix('-')
            .map_or(('+', exponent), |digits| ('-', digits));
        let _ = write!(out, "{mantissa}e{sign}{digits:0>2}");
    } else if let Some(digits) = shortest.strip_prefix("0.0000") {
        let (first, rest) = digits.split_at(1);
        let _ = write!(
            out,
            "{first}{}{rest}e-05",
            if rest.is_empty() { "" } else { "." }
        );
    } else {
        out.push_str(shortest);
    }
    Ok(())
}
