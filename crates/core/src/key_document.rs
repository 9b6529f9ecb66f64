//! The key document: written from a history, and read back by deriving it again.

use serde::{Deserialize, Serialize};

use crate::{
    digest::Digest,
    history::{
        BrokenRule, Cutoff, History, HistoryError, Key, SignedStatement, Status, read_exactly,
    },
    json::{Canonical, Json, JsonError, Object},
    key_entry::{EntryError, KeyEntry, Publication},
    log::verifier_key,
    origin::Origin,
    public_key::Signature,
    retractions::{List, ListError, Retractions},
    text::excerpt,
    time::Time,
};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum KeyDocumentError {
    #[error("{0}")]
    Json(#[from] JsonError),
    #[error("it is not a key document: it has no `history`")]
    NoHistory,
    #[error("it is not a key document, a key entry or a list of entries: {0}")]
    Entry(EntryError),
    #[error("{0}")]
    History(#[from] HistoryError),
    #[error(
        "`{0}` disagrees with the signed history; a key or value was added, changed or removed"
    )]
    Disagrees(String),
    #[error("its `retractions` are not valid: {0}")]
    Retractions(#[from] ListError),
}

impl KeyDocumentError {
    /// Whether the text is something else altogether, as against a key document that breaks a rule.
    pub fn is_unreadable(&self) -> bool {
        matches!(self, Self::Json(_) | Self::NoHistory | Self::Entry(_))
    }
}

#[derive(Serialize)]
struct KeyDocument<'a> {
    #[serde(flatten)]
    active: KeyEntry<'a>,
    origin: &'a Origin,
    keys: Vec<Listed<'a>>,
    untrusted_keys: Vec<Listed<'a>>,
    log: Log,
    history: &'a [SignedStatement],
    #[serde(skip_serializing_if = "Option::is_none")]
    retractions: Option<SignedList>,
}

#[derive(Serialize, Deserialize)]
struct SignedList {
    list: List,
    pin: Digest,
    signature_b64: Signature,
}

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    entry: KeyEntry<'a>,
    status: String,
    activates_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cutoff: Option<&'a Cutoff>,
}

#[derive(Serialize)]
struct Log {
    url: String,
    verifier_key: String,
}

/// With no retractions.
pub fn write(history: &History, publication: &Publication) -> String {
    write_members(history, publication, None)
}

/// `signature` is the active key's, over [`History::retraction_header`].
pub fn write_with_retractions(
    history: &History,
    publication: &Publication,
    signature: Signature,
) -> String {
    let retractions = SignedList {
        list: history.retractions().list().clone(),
        pin: history.pin(),
        signature_b64: signature,
    };
    write_members(history, publication, Some(retractions))
}

fn write_members(
    history: &History,
    publication: &Publication,
    retractions: Option<SignedList>,
) -> String {
    let listed = |trusted: bool| {
        let is_trusted = |key: &Key| !matches!(key.status, Status::Revoked | Status::Cancelled);
        let keys = history
            .keys()
            .iter()
            .filter(|key| is_trusted(key) == trusted);
        keys.map(|key| Listed {
            entry: KeyEntry::of(key, publication),
            status: key.status.to_string(),
            activates_at: key.activates_at,
            cutoff: key.cutoff.as_ref(),
        })
        .collect()
    };
    let document = KeyDocument {
        active: KeyEntry::of(history.active(), publication),
        origin: history.origin(),
        keys: listed(true),
        untrusted_keys: listed(false),
        log: Log {
            url: format!("{}/log/", publication.site),
            verifier_key: verifier_key(history.origin(), history.log_key()),
        },
        history: history.statements(),
        retractions,
    };
    serde_json::to_string_pretty(&document).expect("a key document serialises") + "\n"
}

/// Verifies the history, and that the rest of the document follows from it.
pub fn read(text: &str) -> Result<History, KeyDocumentError> {
    let canonical = Canonical::parse(text)?;
    read_object(
        &canonical
            .root()
            .object()
            .ok_or(KeyDocumentError::NoHistory)?,
    )
}

pub(crate) fn read_object(document: &Object) -> Result<History, KeyDocumentError> {
    let items = document
        .get("history")
        .and_then(Json::items)
        .ok_or(KeyDocumentError::NoHistory)?;
    let read = |(item, position)| {
        SignedStatement::read(item).map_err(|broken_rule| HistoryError {
            position,
            broken_rule,
        })
    };
    let statements = items.zip(0..).map(read).collect::<Result<Vec<_>, _>>()?;
    let sequences: Vec<_> = statements
        .iter()
        .map(|signed| signed.statement.sequence)
        .collect();
    let history = History::verify(statements).map_err(|error| match error.broken_rule {
        BrokenRule::Dropped(found) if sequences.contains(&error.position) => HistoryError {
            broken_rule: BrokenRule::Reordered(found),
            ..error
        },
        _ => error,
    })?;
    let derived = Canonical::parse(&write(&history, &Publication::default()))?;
    match derived
        .root()
        .object()
        .and_then(|derived| disagreement(&derived, document))
    {
        Some(member) => Err(KeyDocumentError::Disagrees(excerpt(&member))),
        None => Ok(with_retractions(history, document.get("retractions"))?),
    }
}

fn with_retractions(mut history: History, member: Option<Json>) -> Result<History, ListError> {
    let Some(member) = member else {
        return Ok(history);
    };
    let signed: SignedList = read_exactly(member)
        .map_err(|_| ListError::Rule("a member is unknown, missing or not in its one spelling"))?;
    if signed.pin != history.pin() {
        return Err(ListError::Rule("they are for another key history"));
    }
    history.set_retractions(Retractions::new(signed.list, history.keys())?);
    let header = history.retraction_header();
    if !history
        .active()
        .public
        .verifies(header.as_bytes(), &signed.signature_b64)
    {
        return Err(ListError::Rule("the active key did not sign this list"));
    }
    Ok(history)
}

/// The first derived member that `given` lacks or has otherwise. Members that we do not derive are
/// ignored, so that a later release can add some.
fn disagreement(derived: &Object, given: &Object) -> Option<String> {
    let mut compared = derived
        .members()
        .iter()
        .filter(|(name, _)| !["url", "notes", "history"].contains(name));
    compared
        .find(|(name, value)| !given.get(name).is_some_and(|other| agree(*value, other)))
        .map(|member| member.0.into())
}

fn agree(derived: Json, given: Json) -> bool {
    if let (Some(derived), Some(given)) = (derived.object(), given.object()) {
        disagreement(&derived, &given).is_none()
    } else if let (Some(mut derived), Some(mut given)) = (derived.items(), given.items()) {
        derived.all(|item| given.next().is_some_and(|other| agree(item, other)))
            && given.next().is_none()
    } else {
        derived == given
    }
}
