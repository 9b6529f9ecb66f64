//! Tells how much JSON text may grow when it is made canonical, without parsing it.

const NUMBER_GROWTH: usize = "1000000000000000.0".len() - "1e15".len();

/// In bytes, from numbers with exponents.
pub fn growth(json: &[u8]) -> usize {
    count_exponents(json) * NUMBER_GROWTH
}

/// The numbers that may be much longer in canonical form, where `1e15` is spelt `1000000000000000.0`.
fn count_exponents(json: &[u8]) -> usize {
    let mut exponents = 0;
    let mut rest = json;
    while let Some(at) = memchr::memchr3(b'"', b'e', b'E', rest) {
        let (before, from_here) = rest.split_at(at);
        rest = &from_here[1..];
        if from_here[0] == b'"' {
            rest = after_string(rest);
        } else if before.last().is_some_and(u8::is_ascii_digit) && !rest.starts_with(b"-") {
            exponents += 1;
        }
    }
    exponents
}

/// `rest` starts inside a string.
fn after_string(mut rest: &[u8]) -> &[u8] {
    while let Some(at) = memchr::memchr2(b'"', b'\\', rest) {
        if rest[at] == b'"' {
            return &rest[at + 1..];
        }
        rest = rest.get(at + 2..).unwrap_or_default();
    }
    &[]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exponents_count_in_numbers_and_nowhere_else() {
        for (json, exponents) in [
            (r#"[1e15,1E+15, 1.5e3, 1e-7, true, false]"#, 3),
            (r#"{"1e5 ":"1e5, 1e5]"}"#, 0),
            (r#"["\"1e5 ",1e5]"#, 1),
            (r#"["\\",1e5,"\\\"",1e5]"#, 2),
            (r#"[1e5,"\"#, 1),
        ] {
            assert_eq!(count_exponents(json.as_bytes()), exponents, "{json}");
        }
    }
}
