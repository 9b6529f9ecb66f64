//! Secret random bytes from the operating system, for keys, tokens and nonces.

use data_encoding::HEXLOWER;
use getrandom::SysRng;
use rand_core::TryRng;
use zeroize::Zeroizing;

pub fn bytes<const N: usize>() -> Zeroizing<[u8; N]> {
    let mut bytes = Zeroizing::new([0; N]);
    SysRng
        .try_fill_bytes(&mut bytes[..])
        .expect("the operating system has a random source");
    bytes
}

/// 256 random bits as 64 hex characters.
pub fn hex() -> Zeroizing<String> {
    // With room for a line ending, so that adding one leaves no copy behind.
    let mut text = Zeroizing::new(String::with_capacity(80));
    HEXLOWER.encode_append(&bytes::<32>()[..], &mut text);
    text
}
