//! What `verify` says once, after the documents: their count, and what was wrong with the evidence.

use std::{collections::BTreeSet, ops::Range, path::Path};

use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Exit, Result};
use pith_signer_verify::{UselessProof, Warning};

use crate::{output::Output, report::Report};

/// Of one file's documents.
pub struct Summary {
    pub exit: Exit,
    pub total: u64,
    valid: u64,
    not_logged: u64,
    /// The keys of the valid ones, in the order in which they came.
    signers: Vec<String>,
}

/// Of a whole run, since a proof that one document has no use for may be another's.
#[derive(Default)]
pub struct EvidenceNotes {
    /// Each file of proofs, with the numbers of those in it.
    files: Vec<(String, Range<usize>)>,
    /// For each proof, whether it was for some signature.
    is_related: Vec<bool>,
    /// Each file with an anchor, and whether that was for some signature.
    anchors: Vec<(String, bool)>,
    has_seen_a_document: bool,
    warnings: BTreeSet<String>,
}

impl Summary {
    pub fn new() -> Self {
        Self {
            exit: Exit::Done,
            total: 0,
            valid: 0,
            not_logged: 0,
            signers: Vec::new(),
        }
    }

    pub fn add(&mut self, report: &Report) {
        self.exit = self.exit.and(report.exit());
        self.total += 1;
        self.not_logged += u64::from(report.not_logged().next().is_some());
        if report.exit() != Exit::Done {
            return;
        }
        self.valid += 1;
        for signature in report.signatures() {
            if !self.signers.iter().any(|known| known == signature.key_id()) {
                self.signers.push(signature.key_id().into());
            }
        }
    }

    pub fn print(&self, path: &Path, output: Output) -> Result<()> {
        let name = files::name(path);
        let Self {
            total,
            valid,
            not_logged,
            ..
        } = self;
        let verb = if *not_logged == 1 { "is" } else { "are" };
        if *total > 1 && !output.json {
            let mut line = format!("{name}: {valid} of {total} documents are valid");
            if !self.signers.is_empty() {
                line += &format!(", signed by {}", self.signers.join(", "));
            }
            if *not_logged > 0 {
                line += &format!("; {not_logged} {verb} not logged");
            }
            terminal::print(line)?;
        }
        if *not_logged > 0 && self.exit == Exit::Done {
            terminal::note(format_args!(
                "warning: {name}: {not_logged} of {total} {verb} not logged. Such a signature is from before the daemon held\n\
                 its key, is newer than this copy of the log, or shows a leak. To refuse it, add --require-logged."
            ));
        }
        Ok(())
    }
}

impl EvidenceNotes {
    /// `count` is that of all the proofs so far, this file's included.
    pub fn add_file(&mut self, path: &Path, count: usize) {
        self.files
            .push((files::name(path), self.is_related.len()..count));
        self.is_related.resize(count, false);
    }

    pub fn add_anchor(&mut self, path: &Path) {
        self.anchors.push((files::name(path), false));
    }

    pub fn add_report(&mut self, report: &Report) {
        let Some(verdict) = report.verdict().filter(|verdict| verdict.kind().is_some()) else {
            return;
        };
        self.has_seen_a_document = true;
        let mut unrelated = &[][..];
        let mut unrelated_anchors = Vec::new();
        for warning in verdict.warnings() {
            match warning {
                Warning::UnrelatedProofs { proofs, .. } => unrelated = proofs,
                Warning::UselessProof { proof, reason, .. } => self.add_useless(*proof, *reason),
                Warning::UnrelatedAnchor { anchor, .. } => unrelated_anchors.push(*anchor),
                Warning::NotLogged { .. } => {}
                _ => drop(self.warnings.insert(warning.to_string())),
            }
        }
        for (number, (_, is_related)) in self.anchors.iter_mut().enumerate() {
            *is_related |= !unrelated_anchors.contains(&number);
        }
        // An evidence file's own proofs are numbered after those that were given.
        let given = self.is_related.len();
        let mut start = 0;
        for range in unrelated.iter().filter(|range| range.start < given) {
            self.is_related[start..range.start].fill(true);
            start = range.end.min(given);
        }
        self.is_related[start..].fill(true);
    }

    fn add_useless(&mut self, proof: usize, reason: UselessProof) {
        if let Some((name, _)) = self
            .files
            .iter()
            .find(|(_, numbers)| numbers.contains(&proof))
        {
            self.warnings
                .insert(format!("a proof in {name} is of no use: {reason}"));
        }
    }

    pub fn print(&self) {
        for warning in &self.warnings {
            terminal::note(format_args!("warning: {warning}"));
        }
        for (name, is_related) in &self.anchors {
            if self.has_seen_a_document && !is_related {
                terminal::note(format_args!(
                    "warning: the anchor in {name} is of no use, being for no signature in these documents"
                ));
            }
        }
        for (name, numbers) in self.files.iter().filter(|_| self.has_seen_a_document) {
            let related = &self.is_related[numbers.clone()];
            let subject = match related.iter().filter(|is_related| !**is_related).count() {
                0 => continue,
                1 if related.len() == 1 => format!("the proof in {name} is"),
                1 => format!("1 of the {} proofs in {name} is", related.len()),
                unrelated => format!("{unrelated} of the {} proofs in {name} are", related.len()),
            };
            terminal::note(format_args!(
                "warning: {subject} of no use, being for no signature in these documents"
            ));
        }
    }
}
