//! Secret random bytes from the operating system.

use zeroize::Zeroizing;

pub fn bytes<const N: usize>() -> Zeroizing<[u8; N]> {
    let mut bytes = Zeroizing::new([0; N]);
    getrandom::fill(&mut bytes[..]).expect("the operating system has a random source");
    bytes
}

/// 256 random bits as 64 hex characters.
pub fn hex() -> Zeroizing<String> {
    use std::fmt::Write;
    let mut text = Zeroizing::new(String::with_capacity(80));
    bytes::<32>()
        .iter()
        .for_each(|byte| write!(text, "{byte:02x}").expect("a string takes any text"));
    text
}
