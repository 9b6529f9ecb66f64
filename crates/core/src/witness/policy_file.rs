//! Reads the text of a witness policy.

use std::{collections::HashMap, str::FromStr};

use super::policy::{Group, Member, Witness, WitnessPolicy};
use crate::{
    log::{KeyType, NoteKey, NoteKeyError},
    text::excerpt,
};

/// Of logs, of witnesses and of groups. A checkpoint has room for 100 signatures.
const MAX_OF_A_KIND: usize = 64;

/// Why a text is not a witness policy.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}{problem}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct PolicyError {
    line: Option<usize>,
    problem: Problem,
}

/// None repeats a key or a URL: the file may be a private key by mistake, and a URL may hold a password.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
enum Problem {
    #[error("it has a control character; save the file as plain text, with LF or CRLF line ends")]
    Control,
    #[error(
        "it has a private key; a policy takes the line that `signerctl witness keygen` printed"
    )]
    PrivateKey,
    #[error(
        "a line is `log KEY [URL]`, `witness NAME KEY [URL]`, `group NAME THRESHOLD MEMBER...` or `quorum NAME`, and a comment has a line of its own"
    )]
    Form,
    #[error("{owner}: {cause}")]
    Key { owner: String, cause: NoteKeyError },
    #[error("an earlier line has the same public key; keep one of them")]
    RepeatedKey,
    #[error("the name `{0}` is taken; choose another")]
    NameTaken(String),
    #[error("`{0}` is not a witness or a group of an earlier line; define it first")]
    Undefined(String),
    #[error("`{0}` is a member already, and may count only once")]
    RepeatedMember(String),
    #[error("the threshold is `any`, `all`, or a number from 1 to {members}")]
    Threshold { members: usize },
    #[error("there is a `quorum` line already; keep one")]
    SecondQuorum,
    #[error("there is no `quorum` line; add `quorum NAME`, with a witness's or a group's name")]
    NoQuorum,
    #[error("a policy has at most {MAX_OF_A_KIND} logs, and as many witnesses and groups")]
    TooMany,
}

/// What the lines so far have said.
#[derive(Default)]
struct Draft<'a> {
    logs: Vec<NoteKey>,
    witnesses: Vec<Witness>,
    groups: Vec<Group>,
    names: HashMap<&'a str, Member>,
    in_groups: Vec<Member>,
    /// The inner `None` is `quorum none`.
    quorum: Option<Option<Member>>,
}

impl FromStr for WitnessPolicy {
    type Err = PolicyError;

    fn from_str(text: &str) -> Result<Self, PolicyError> {
        let mut draft = Draft::default();
        for (line, number) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
            draft.add_line(line).map_err(|problem| PolicyError {
                line: Some(number),
                problem,
            })?;
        }
        let quorum = draft.quorum.ok_or(PolicyError {
            line: None,
            problem: Problem::NoQuorum,
        })?;
        Ok(Self {
            logs: draft.logs,
            witnesses: draft.witnesses,
            groups: draft.groups,
            quorum,
        })
    }
}

impl<'a> Draft<'a> {
    fn add_line(&mut self, line: &'a str) -> Result<(), Problem> {
        let words = line.split([' ', '\t']).filter(|word| !word.is_empty());
        let words: Vec<_> = words.collect();
        match words[..] {
            [] => {}
            [first, ..] if first.starts_with('#') => {}
            _ if words.iter().any(|word| word.contains(char::is_control)) => {
                return Err(Problem::Control);
            }
            _ if line.contains("PRIVATE+KEY+") => return Err(Problem::PrivateKey),
            ["log", key] | ["log", key, _] => self.add_log(key)?,
            ["witness", name, key] => self.add_witness(name, key, None)?,
            ["witness", name, key, url] => self.add_witness(name, key, Some(url))?,
            ["group", name, threshold, _, ..] => self.add_group(name, threshold, &words[3..])?,
            ["quorum", _] if self.quorum.is_some() => return Err(Problem::SecondQuorum),
            ["quorum", "none"] => self.quorum = Some(None),
            ["quorum", name] => self.quorum = Some(Some(self.member(name)?)),
            _ => return Err(Problem::Form),
        }
        let counts = [self.logs.len(), self.witnesses.len(), self.groups.len()];
        if counts.iter().any(|count| *count > MAX_OF_A_KIND) {
            return Err(Problem::TooMany);
        }
        Ok(())
    }

    fn add_log(&mut self, key: &str) -> Result<(), Problem> {
        let key = NoteKey::parse(key, KeyType::Log).map_err(|cause| Problem::Key {
            owner: "the log".into(),
            cause,
        })?;
        if self.logs.iter().any(|log| log.public() == key.public()) {
            return Err(Problem::RepeatedKey);
        }
        self.logs.push(key);
        Ok(())
    }

    fn add_witness(&mut self, name: &'a str, key: &str, url: Option<&str>) -> Result<(), Problem> {
        let key = NoteKey::parse(key, KeyType::Witness).map_err(|cause| Problem::Key {
            owner: format!("the witness `{}`", excerpt(name)),
            cause,
        })?;
        let has_this_key = |witness: &Witness| witness.key.public() == key.public();
        if self.witnesses.iter().any(has_this_key) {
            return Err(Problem::RepeatedKey);
        }
        self.define(name, Member::Witness(self.witnesses.len()))?;
        self.witnesses.push(Witness {
            name: name.into(),
            key,
            url: url.map(String::from),
        });
        Ok(())
    }

    fn add_group(&mut self, name: &'a str, threshold: &str, names: &[&str]) -> Result<(), Problem> {
        let mut members = Vec::new();
        for name in names {
            let member = self.member(name)?;
            if self.in_groups.contains(&member) {
                return Err(Problem::RepeatedMember(excerpt(name)));
            }
            self.in_groups.push(member);
            members.push(member);
        }
        let count = members.len();
        let threshold = match threshold {
            "any" => Some(1),
            "all" => Some(count),
            digits => digits.parse().ok().filter(|_| !digits.starts_with('+')),
        };
        let threshold = threshold.filter(|threshold| (1..=count).contains(threshold));
        let threshold = threshold.ok_or(Problem::Threshold { members: count })?;
        self.define(name, Member::Group(self.groups.len()))?;
        self.groups.push(Group { threshold, members });
        Ok(())
    }

    fn define(&mut self, name: &'a str, member: Member) -> Result<(), Problem> {
        if name == "none" || self.names.insert(name, member).is_some() {
            return Err(Problem::NameTaken(excerpt(name)));
        }
        Ok(())
    }

    fn member(&self, name: &str) -> Result<Member, Problem> {
        let member = self.names.get(name).copied();
        member.ok_or_else(|| Problem::Undefined(excerpt(name)))
    }
}
