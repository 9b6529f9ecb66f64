//! Looks for two heads in hand that cannot be of one log.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::{Arc, Mutex, PoisonError},
};

use pith_signer_core::{
    history::{CheckpointSigner, History},
    log::{Checkpoint, Head, Proof},
};

use crate::{log::Log, problem::Problem, proofs::ProofChecker, warning::Warning};

/// The heads that the saved proofs show, by the checkpoint that they are under. Each has its own.
pub struct ShownHeads<'a>(HashMap<&'a Checkpoint, Vec<Head>>);

/// A log that no head in hand contradicts.
pub struct ConsistentLog {
    log: Arc<dyn Log>,
    /// The checkpoints that it has given, and that have been held against its own.
    compared: Mutex<HashSet<Head>>,
}

impl<'a> ShownHeads<'a> {
    pub fn of(proofs: &'a [Proof]) -> Self {
        let mut shown = HashMap::<_, (Vec<Head>, HashSet<u64>)>::new();
        for proof in proofs {
            let (heads, sizes) = shown
                .entry(&proof.checkpoint)
                .or_insert_with(|| (vec![proof.checkpoint.head()], HashSet::new()));
            heads.extend(proof.earlier_heads(|size| sizes.insert(size)));
        }
        Self(
            shown
                .into_iter()
                .map(|(checkpoint, (heads, _))| (checkpoint, heads))
                .collect(),
        )
    }

    /// Holds them against each other, and against those that the history names.
    pub fn check(&self, checker: &ProofChecker) -> Result<(), Problem> {
        // `None` stands for the history. Signatures are checked only where roots differ.
        let mut by_size = BTreeMap::<u64, Vec<(Head, Option<&Checkpoint>)>>::new();
        for (_, head) in checker.history().heads() {
            by_size.entry(head.size).or_default().push((head, None));
        }
        for (checkpoint, heads) in &self.0 {
            for head in heads {
                by_size
                    .entry(head.size)
                    .or_default()
                    .push((*head, Some(checkpoint)));
            }
        }
        for mut heads in by_size.into_values() {
            if heads.iter().all(|(head, _)| *head == heads[0].0) {
                continue;
            }
            heads.retain(|(_, under)| {
                under.is_none_or(|checkpoint| checker.is_vouched_for(checkpoint))
            });
            heads.sort_by_key(|(head, _)| head.root);
            for pair in heads.windows(2) {
                require_same(pair[0].0, pair[1].0)?;
            }
        }
        Ok(())
    }
}

impl ConsistentLog {
    /// Holds the log's checkpoint against the history and the saved proofs. Gives `None` for a log
    /// from before a recovery that has since given up some of its entries.
    pub fn check(
        log: Arc<dyn Log>,
        checker: &ProofChecker,
        shown: &ShownHeads,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<Self>, Problem> {
        let own = log.checkpoint().head();
        match checker.signer(log.checkpoint()) {
            CheckpointSigner::KeyInForce => {}
            CheckpointSigner::ReplacedKey => warnings.push(Warning::ReplacedLogKey),
            CheckpointSigner::BadSignature => return Err(Problem::ForgedCheckpoint),
            CheckpointSigner::Unknown => return Err(Problem::UnknownLogKey),
        }
        let is_vouched_for = checker.is_vouched_for(log.checkpoint());
        match require_named_heads(&*log, checker.history()) {
            Err(Problem::LogFork { .. }) if !is_vouched_for => return Ok(None),
            compared => compared?,
        }

        let mut checkpoints: Vec<_> = shown.0.iter().filter(|_| is_vouched_for).collect();
        checkpoints.sort_by_key(|(checkpoint, _)| (checkpoint.head().size, checkpoint.head().root));
        for (checkpoint, heads) in &checkpoints {
            match require_within(&*log, own, heads.iter().copied()) {
                Err(Problem::LogFork { .. }) if !checker.is_vouched_for(checkpoint) => {}
                compared => compared?,
            }
        }
        let is_unseen = |heads: &[Head]| heads[0].size > own.size && !heads.contains(&own);
        let unseen = checkpoints
            .iter()
            .rfind(|(checkpoint, heads)| is_unseen(heads) && checker.is_vouched_for(checkpoint));
        if let Some((checkpoint, _)) = unseen {
            warnings.push(Warning::ProofAheadOfLog {
                size: checkpoint.head().size,
                log_size: own.size,
            });
        }
        Ok(Some(Self {
            log,
            compared: Mutex::default(),
        }))
    }

    pub fn log(&self) -> &dyn Log {
        &*self.log
    }

    /// A daemon gives each proof under its newest checkpoint, which must extend the one it began with.
    /// Likewise, the checkpoints in its lists must be of its log.
    pub fn check_head(&self, head: Head, checker: &ProofChecker) -> Result<(), Problem> {
        let own = self.log.checkpoint().head();
        let compared = || self.compared.lock().unwrap_or_else(PoisonError::into_inner);
        if head == own || compared().contains(&head) {
            return Ok(());
        }
        if !checker.is_vouched_for(self.log.checkpoint()) {
            return Ok(());
        }
        if head.size > own.size {
            require_within(&*self.log, head, [own])?;
        } else {
            require_within(&*self.log, own, [head])?;
        }
        compared().insert(head);
        Ok(())
    }
}

/// The largest head that the history names covers the log, and each cut-off is what proofs are under.
fn require_named_heads(log: &dyn Log, history: &History) -> Result<(), Problem> {
    let own = log.checkpoint().head();
    require_within(log, own, history.heads().map(|(_, head)| head))?;
    for cutoff in history.keys().iter().filter_map(|key| key.cutoff.as_ref()) {
        require_within(log, own, [cutoff.log])?;
    }
    Ok(())
}

/// Requires that the log under `whole` had the largest of `heads` that it reaches.
fn require_within(
    log: &dyn Log,
    whole: Head,
    heads: impl IntoIterator<Item = Head>,
) -> Result<(), Problem> {
    let reached = heads
        .into_iter()
        .filter(|head| (1..=whole.size).contains(&head.size));
    match reached.max_by_key(|head| head.size) {
        None => Ok(()),
        Some(head) if head.size == whole.size => require_same(head, whole),
        Some(head) => require_same(head, log.head_at(whole, head.size).map_err(Problem::Log)?),
    }
}

/// For two heads of one size.
fn require_same(one: Head, other: Head) -> Result<(), Problem> {
    if one == other {
        return Ok(());
    }
    Err(Problem::LogFork {
        size: one.size,
        roots: [one.root, other.root],
    })
}
