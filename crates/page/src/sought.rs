//! What a visitor has typed or pasted into the lookup.

use data_encoding::BASE32_NOPAD;
use pith_signer_core::digest::Digest;

const SHORTEST: usize = 8;
const FULL: usize = 26;
const QUOTES_AND_STOPS: &str = "\"'`“”‘’<>,.;";

#[derive(Clone, Debug, PartialEq)]
pub enum Sought {
    Digest(Digest),
    Number(Number),
}

/// The base32 part of a Pith number, in full or short: how a record's digest starts.
#[derive(Clone, Debug, PartialEq)]
pub struct Number(String);

impl Sought {
    pub fn read(typed: &str) -> Option<Self> {
        let is_filler =
            |character: char| character.is_whitespace() || QUOTES_AND_STOPS.contains(character);
        let text = typed.replace(is_filler, "").to_ascii_uppercase();
        if let Ok(digest) = text.parse() {
            return Some(Self::Digest(digest));
        }
        // It may follow `pith:`, a year, or the rest of a record's address.
        let number = text.trim_end_matches('/').rsplit([':', '/']).next()?;
        let is_base32 = number
            .bytes()
            .all(|byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7'));
        let is_part_of_a_digest =
            !text.contains("PITH") && number.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_number =
            is_base32 && !is_part_of_a_digest && (SHORTEST..=FULL).contains(&number.len());
        is_number.then(|| Self::Number(Number(number.into())))
    }
}

impl Number {
    /// The bytes that even the shortest gives.
    pub fn prefix(&self) -> [u8; 5] {
        let bytes = BASE32_NOPAD.decode(&self.0.as_bytes()[..SHORTEST]);
        let bytes = bytes.ok().and_then(|bytes| bytes.try_into().ok());
        bytes.expect("eight base32 characters are five bytes")
    }

    pub fn names(&self, digest: Digest) -> bool {
        digest.base32_prefix().starts_with(&self.0)
    }

    pub(crate) fn is_short(&self) -> bool {
        self.0.len() < FULL
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_digest_is_read_as_people_paste_it() {
        let digest = Digest::of("a record");
        for form in ["{}", "sha256: {}", " \"sha256:{}\",\n", "“{}”", "`{}`."] {
            let typed = form.replace("{}", &digest.to_string());
            assert_eq!(
                Sought::read(&typed),
                Some(Sought::Digest(digest)),
                "{typed}"
            );
        }
    }

    #[test]
    fn a_number_names_the_digest_that_it_starts_and_no_other() {
        let digest = Digest::of("a record");
        for length in [8, 12, 16, 26] {
            for form in [
                "{}",
                "pith:{}",
                "'pith:2026:{}'",
                "https://registry.example/pith/{}/",
            ] {
                let typed = form.replace("{}", &digest.base32_prefix()[..length].to_lowercase());
                let Some(Sought::Number(number)) = Sought::read(&typed) else {
                    panic!("{typed} is not a number");
                };
                assert_eq!(number.prefix(), digest.prefix());
                assert!(number.names(digest) && !number.names(Digest::of("another")));
            }
        }
    }

    #[test]
    fn anything_else_is_neither() {
        for typed in [
            "",
            "pith:",
            "pith:ABCDEFG",
            "abcdef234567",
            "pith:ÄBCDEFGH",
            &"a".repeat(63),
            &"Z".repeat(27),
        ] {
            assert_eq!(Sought::read(typed), None, "{typed}");
        }
    }
}
