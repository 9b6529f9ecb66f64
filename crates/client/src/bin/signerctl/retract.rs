//! `signerctl log retract`. It finds the signatures, shows them, asks, and then retracts just those.

use std::collections::{BTreeMap, BTreeSet};

use pith_signer_core::{
    digest::Digest,
    history::History,
    log::{decode_hashes, encode_hashes},
    retractions::MAX_PAIRS,
    text::{count, excerpt},
};
use pith_signer_proto::{
    ListEntriesRequest, LogEntry, RetractSignaturesRequest, RetractSignaturesResponse,
};
use pith_signer_terminal::{self as terminal, Context, Exit, Result, fail};
use serde_json::json;

use crate::{
    cli::{Connection, Retract},
    daemon::Daemon,
    known_digests,
    log_list::{self, text_of},
    output::Output,
    sources,
};

const MAX_SHOWN: usize = 10;
const OLD_VERIFIERS: &str = "warning: verifiers from release 0.1.0, and those that read only the keys, do not see retractions.\n\
                             Only `key revoke` reaches them. A replica that still runs 0.1.0 stops until it is upgraded.";

/// The digests that are meant, each with the index of its first entry in the range.
type Candidates = BTreeMap<Digest, u64>;

pub fn run(connection: &Connection, arguments: &Retract, output: Output) -> Result<()> {
    let daemon = Daemon::connect(connection)?;
    let call = |digests: &[Digest], dry_run| {
        let request = RetractSignaturesRequest {
            sha256s: encode_hashes(digests),
            caller: arguments.caller.clone().unwrap_or_default(),
            since: text_of(arguments.since),
            until: text_of(arguments.until),
            reason: arguments.reason.clone(),
            dry_run,
        };
        daemon.admin(request, async |mut admin, request| {
            admin.retract_signatures(request).await
        })
    };
    // It checks the reason, and brings this replica up to date with the others.
    call(&[], true)?;
    let digests = match &arguments.caller {
        Some(caller) => of_caller(&daemon, caller, arguments)?,
        None => arguments.digest.clone(),
    };
    let mut effect = call(&digests, true)?;
    let shared = decode_hashes(&effect.shared_sha256s);
    let chosen = retracted_among(digests, &effect);
    preview(&effect, &chosen, &shared);
    if !arguments.dry_run && effect.retracted > 0 {
        terminal::confirm("Retract them for good?", arguments.yes)?;
        effect = call(&chosen, false)?;
    }
    // Some may have become shared while the question was open.
    let late = decode_hashes(&effect.shared_sha256s);
    let chosen = retracted_among(chosen, &effect);
    let mut left_out = [shared, late].concat();
    left_out.sort();
    left_out.dedup();
    let verb = if arguments.dry_run {
        "would retract"
    } else {
        "retracted"
    };
    output.print(
        format_args!(
            "{verb} {}, and left out {}; the list has {} of at most {MAX_PAIRS}",
            count(effect.retracted, "signature"),
            left_out.len(),
            effect.total
        ),
        json!({
            "retracted": effect.retracted,
            "already_retracted": effect.already_retracted,
            "total": effect.total,
            "digests": chosen,
            "left_out": left_out,
        }),
    )
}

/// In the order given.
fn retracted_among(mut digests: Vec<Digest>, effect: &RetractSignaturesResponse) -> Vec<Digest> {
    let retracted = BTreeSet::from_iter(decode_hashes(&effect.retracted_sha256s));
    digests.retain(|digest| retracted.contains(digest));
    digests
}

/// What the caller had signed in the range, less what is retracted already or is the builder's own.
fn of_caller(daemon: &Daemon, caller: &str, arguments: &Retract) -> Result<Vec<Digest>> {
    let trust = sources::daemon_trust(daemon)?;
    let Some(history) = trust.published().history() else {
        fail!(Refused, "the daemon gave no key history; check --server");
    };
    let request = ListEntriesRequest {
        caller: caller.into(),
        since: text_of(arguments.since),
        until: text_of(arguments.until),
        ..ListEntriesRequest::default()
    };
    let mut candidates = Candidates::new();
    let mut entries = 0;
    log_list::each_page(daemon, request, |page| {
        if page.unknown_callers > 0 {
            fail!(
                Refused,
                "this range has entries that were restored from a mirror, which does not say who called; narrow it, or name each signature with --digest"
            );
        }
        entries += page.entries.len() as u64;
        page.entries
            .iter()
            .try_for_each(|entry| add(&mut candidates, entry, history))
    })?;
    let caller = excerpt(caller);
    if entries == 0 {
        fail!(
            Refused,
            "`{caller}` had nothing signed in this range; check the name, the dates and the time zone"
        );
    }
    terminal::note(format_args!(
        "`{caller}` has {} in this range.",
        count(entries, "entry")
    ));
    if let Some(path) = &arguments.except {
        let before = candidates.len();
        known_digests::read(path, history.keys(), |digest| {
            candidates.remove(&digest);
        })?;
        match before - candidates.len() {
            0 => terminal::note(
                "warning: --except has none of them. Check that it is the right file.",
            ),
            spared => terminal::note(format_args!(
                "--except spares {}.",
                count(spared as u64, "digest")
            )),
        }
    }
    if candidates.len() > MAX_PAIRS {
        fail!(
            Refused,
            "that leaves {} digests, and at most {MAX_PAIRS} can be retracted; narrow it with --except or --until, or use `signerctl key revoke --since`",
            candidates.len()
        );
    }
    let mut in_log_order: Vec<_> = candidates.into_iter().collect();
    in_log_order.sort_by_key(|(_, index)| *index);
    Ok(in_log_order.into_iter().map(|(digest, _)| digest).collect())
}

fn add(candidates: &mut Candidates, entry: &LogEntry, history: &History) -> Result<()> {
    let digest = Digest::from_slice(&entry.sha256).or_exit(Exit::Refused, "the daemon's answer")?;
    let key = history.keys().by_id(&entry.key_id);
    let retraction =
        key.and_then(|key| history.retractions().group_of((key.fingerprint(), digest)));
    if entry.kind != "statement" && retraction.is_none() {
        candidates.entry(digest).or_insert(entry.index);
    }
    Ok(())
}

fn preview(effect: &RetractSignaturesResponse, chosen: &[Digest], shared: &[Digest]) {
    let mut lines = Vec::new();
    if effect.retracted > 0 {
        lines.push(format!(
            "Retracting {}:",
            count(effect.retracted, "signature")
        ));
        lines.extend(sample(chosen));
        lines.push(
            "Only a recovery can undo that, and their keys cannot sign those digests again.".into(),
        );
        lines.push(OLD_VERIFIERS.into());
    } else {
        lines.push("There is nothing new to retract.".into());
    }
    if !shared.is_empty() {
        lines.push("These are left out, as another caller or an entry outside the range has the very same signature.\nTo retract one all the same, name it with --digest:".into());
        lines.extend(sample(shared));
    }
    terminal::note(lines.join("\n"));
}

fn sample(digests: &[Digest]) -> impl Iterator<Item = String> {
    let more = digests.len().saturating_sub(MAX_SHOWN);
    let shown = digests
        .iter()
        .take(MAX_SHOWN)
        .map(|digest| format!("  {digest}"));
    shown.chain((more > 0).then(|| format!("  and {more} more (see --dry-run --json)")))
}
