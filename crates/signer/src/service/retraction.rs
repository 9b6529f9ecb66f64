//! An operator's call to retract signatures. The long search is made before the head is locked.

use std::{collections::BTreeSet, sync::Arc};

use pith_signer_core::{
    digest::Digest,
    log::decode_hashes,
    retractions::{ListError, MAX_PAIRS},
    time::Time,
};

use super::{
    blocking,
    refusal::{Refusal, refuse},
    request::parse_time,
};
use crate::{
    ledger::{
        ChangeError, LedgerError, Sequencer,
        retraction::{self, Misuse, Retracted, Selection},
    },
    publish::Reader,
};

pub struct RetractInput {
    /// End to end.
    pub digests: Vec<u8>,
    pub caller: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
    pub reason: String,
    pub dry_run: bool,
}

pub async fn retract(
    sequencer: &Sequencer,
    reader: Arc<Reader>,
    operator: &str,
    input: RetractInput,
) -> Result<Retracted, Refusal> {
    let digests = parse_digests(&input.digests)?;
    let misuse = parse_misuse(input.caller, input.since, input.until)?;
    // An empty commit first, so that the snapshot has what every replica has logged.
    sequencer.change(|_| Ok(())).await?;
    let selection = blocking::run(move || select(&reader, &digests, misuse)).await?;
    let RetractInput {
        reason, dry_run, ..
    } = input;
    let change =
        sequencer.change(move |commit| retraction::retract(commit, selection, &reason, dry_run));
    let outcome = change.await?;
    if !dry_run && outcome.retracted > 0 {
        let Retracted {
            retracted, total, ..
        } = outcome;
        tracing::info!(caller = operator, retracted, total, "retracted signatures");
    }
    Ok(outcome)
}

fn parse_digests(bytes: &[u8]) -> Result<BTreeSet<Digest>, Refusal> {
    if !bytes.len().is_multiple_of(32) {
        refuse!(
            InvalidDigest,
            "sha256s is digests of 32 raw bytes each, end to end"
        );
    }
    if bytes.len() / 32 > MAX_PAIRS {
        return Err(LedgerError::from(ChangeError::from(ListError::TooLarge)).into());
    }
    Ok(decode_hashes(bytes).into_iter().collect())
}

fn parse_misuse(
    caller: Option<String>,
    since: Option<String>,
    until: Option<String>,
) -> Result<Option<Misuse>, Refusal> {
    let since = parse_time("since", since)?;
    let until = parse_time("until", until)?;
    match (caller, since, until) {
        (None, None, None) => Ok(None),
        (Some(caller), Some(since), _) => {
            let times = since..until.unwrap_or(Time::MAX);
            Ok(Some(Misuse { caller, times }))
        }
        _ => refuse!(InvalidRequest, "set caller and since together, or neither"),
    }
}

fn select(
    reader: &Reader,
    digests: &BTreeSet<Digest>,
    misuse: Option<Misuse>,
) -> Result<Selection, Refusal> {
    let size = reader.snapshot().head.size;
    let selection = reader.with_store(|store| {
        let mut selection = Selection::find(store, reader.index(), size, digests, misuse)?;
        // That may have been long, and what is left is read with the head locked.
        selection.read_on(store, reader.snapshot().head.size)?;
        Ok(selection)
    })?;
    selection.check_found(digests).map_err(LedgerError::from)?;
    Ok(selection)
}
