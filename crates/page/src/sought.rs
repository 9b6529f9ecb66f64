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
        match typed.replace(is_filler, "").parse() {
            Ok(digest) => Some(Self::Digest(digest)),
            Err(_) => Number::find_in(&typed.to_ascii_uppercase()).map(Self::Number),
        }
    }
}

impl Number {
    /// After `pith:`, its year or `pith/` in an address, or else alone or as a file's name.
    fn find_in(text: &str) -> Option<Self> {
        let words = text.split(|character: char| !character.is_alphanumeric());
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let is_label =
            |word: &str| ["PITH", "NUMBER"].contains(&word) || word.parse::<u16>().is_ok();
        let could_be_one = |word: &str| {
            let is_base32 = word
                .bytes()
                .all(|byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7'));
            is_base32 && (SHORTEST..=FULL).contains(&word.len())
        };
        if let Some(pair) = words
            .windows(2)
            .find(|pair| is_label(pair[0]) && could_be_one(pair[1]))
        {
            return Some(Self(pair[1].into()));
        }
        let ([word] | [word, "JSON"]) = words[..] else {
            return None;
        };
        let is_part_of_a_digest = word.bytes().all(|byte| byte.is_ascii_hexdigit());
        (could_be_one(word) && !is_part_of_a_digest).then(|| Self(word.into()))
    }

    /// The bytes that even the shortest gives.
    pub fn prefix(&self) -> [u8; 5] {
        let bytes = BASE32_NOPAD.decode(&self.0.as_bytes()[..SHORTEST]);
        let bytes = bytes.ok().and_then(|bytes| bytes.try_into().ok());
        bytes.expect("eight base32 characters are five bytes")
    }

    pub fn names(&self, digest: Digest) -> bool {
        digest.base32_prefix().starts_with(&self.0)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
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
                "https://registry.example/pith/{}/bundle.json",
                "{}.json",
                "Pith number {}.",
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
