//! PostgreSQL's wire protocol, as far as the proxy must follow it: messages, and the transactions
//! that they make up.

use std::collections::HashMap;

/// One message of a transaction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Message {
    pub kind: Kind,
    /// The statement that a request is about, or a `CommandComplete`'s tag, such as `INSERT 0 1`.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Query,
    Parse,
    Bind,
    Execute,
    Sync,
    OtherRequest,
    BindComplete,
    DataRow,
    CommandComplete,
    ReadyForQuery,
    OtherReply,
}

/// What has passed on one connection.
#[derive(Default)]
pub struct Transcript {
    /// Prepared statements, by name.
    statements: HashMap<String, String>,
    /// The statement that was bound last.
    bound: String,
    /// Since the server last said that no transaction is open.
    pub transaction: Vec<Message>,
}

impl Kind {
    pub fn is_request(self) -> bool {
        self <= Self::OtherRequest
    }
}

impl Message {
    /// Whether it runs a statement that has this SQL keyword, or says that one has run.
    pub fn runs(&self, keyword: &str) -> bool {
        let mut words = self.text.split(|letter: char| !letter.is_alphanumeric());
        matches!(
            self.kind,
            Kind::Query | Kind::Execute | Kind::CommandComplete
        ) && words.any(|word| word == keyword)
    }
}

impl Transcript {
    /// `frame` is a whole message: its type, its length and its body.
    pub fn add_request(&mut self, frame: &[u8]) {
        let first = string(frame, 0);
        let (kind, text) = match frame[0] {
            b'Q' => (Kind::Query, first),
            b'P' => {
                self.statements.insert(first, string(frame, 1));
                (Kind::Parse, string(frame, 1))
            }
            b'B' => {
                let statement = self.statements.get(&string(frame, 1));
                self.bound = statement.cloned().unwrap_or_default();
                (Kind::Bind, self.bound.clone())
            }
            b'E' => (Kind::Execute, self.bound.clone()),
            b'S' => (Kind::Sync, String::new()),
            _ => (Kind::OtherRequest, String::new()),
        };
        self.transaction.push(Message { kind, text });
    }

    pub fn add_reply(&mut self, frame: &[u8]) {
        let (kind, text) = match frame[0] {
            b'2' => (Kind::BindComplete, String::new()),
            b'D' => (Kind::DataRow, String::new()),
            b'C' => (Kind::CommandComplete, string(frame, 0)),
            b'Z' => (Kind::ReadyForQuery, String::new()),
            _ => (Kind::OtherReply, String::new()),
        };
        self.transaction.push(Message { kind, text });
    }
}

/// The length of the first message in `bytes`, if all of it is there.
pub fn frame_length(bytes: &[u8]) -> Option<usize> {
    let length = 1 + u32::from_be_bytes(*bytes.get(1..)?.first_chunk()?) as usize;
    (length <= bytes.len()).then_some(length)
}

/// Whether a reply says that no transaction is open.
pub fn ends_transaction(frame: &[u8]) -> bool {
    frame == b"Z\0\0\0\x05I"
}

pub fn adds_rows(transaction: &[Message]) -> bool {
    transaction.iter().any(|message| message.runs("INSERT"))
}

/// Whether its conditional statement has added one chunk.
pub fn logs_signatures(transaction: &[Message]) -> bool {
    let has = |text: &str| transaction.iter().any(|one| one.text.contains(text));
    has("INSERT INTO chunks SELECT $") && has("INSERT 0 1")
}

pub fn locks_first(transaction: &[Message]) -> bool {
    let locks = |message: &Message| message.text.ends_with("FOR UPDATE");
    transaction.iter().any(locks)
}

/// Whether the last message is the request that commits. Without a `BEGIN`, that is a `Sync`.
pub fn is_at_commit(transaction: &[Message]) -> bool {
    let is_explicit = transaction.iter().any(|message| message.runs("BEGIN"));
    transaction.last().is_some_and(|last| match last.kind {
        Kind::Query | Kind::Execute => last.runs("COMMIT"),
        Kind::Sync => !is_explicit,
        _ => false,
    })
}

/// The messages that go the same way as the last one. How the two ways interleave is up to chance.
pub fn same_way_as_last(transaction: &[Message]) -> impl Iterator<Item = &Message> {
    let way = transaction.last().map(|last| last.kind.is_request());
    transaction
        .iter()
        .filter(move |message| Some(message.kind.is_request()) == way)
}

/// One of the NUL-terminated strings that a message's body starts with.
fn string(frame: &[u8], number: usize) -> String {
    let bytes = frame[5..].split(|&byte| byte == 0).nth(number);
    String::from_utf8_lossy(bytes.unwrap_or_default()).into()
}
