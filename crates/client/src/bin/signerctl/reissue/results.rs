//! The folder of a run. Each result appears whole, and `documents.jsonl` appears last.

use std::{
    fmt::Display,
    fs::{self, File},
    io::{BufWriter, Write},
    path::{Path, PathBuf},
};

use indicatif::ProgressBar;
use pith_signer_core::{history::Key, text::count};
use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Exit, Failure, Result, fail};
use serde_json::json;

use super::{plan::Plan, refusals::Refusal};
use crate::{output::Output, tally::Tally};

const DOCUMENTS: &str = "documents.jsonl";
const IDS: &str = "ids.jsonl";
const REFUSED: &str = "refused.jsonl";

pub struct Folder(PathBuf);

/// A result that is being written. Its temporary name is fixed, so a killed run leaves no litter
/// that the next does not replace.
struct Lines {
    writer: BufWriter<File>,
    partial: PathBuf,
    path: PathBuf,
    count: u64,
}

impl Folder {
    pub fn open(path: &Path) -> Result<Self> {
        if files::is_standard_stream(path) || (path.exists() && !path.is_dir()) {
            fail!(
                Usage,
                "{} is not a folder; give --out a folder, which is made if need be",
                files::output_name(path)
            );
        }
        files::written(path, fs::create_dir_all(path))?;
        Ok(Self(path.into()))
    }

    pub fn journal(&self) -> PathBuf {
        self.0.join("reissue-journal.sqlite")
    }

    pub fn plan(&self) -> PathBuf {
        self.0.join("reissue-plan.sqlite")
    }

    /// Someone may have published the ids in earlier results, so other results never replace them.
    pub fn require_no_results(&self) -> Result<()> {
        for name in [DOCUMENTS, IDS, REFUSED] {
            let path = self.0.join(name);
            if path.symlink_metadata().is_ok() {
                fail!(
                    Refused,
                    "{} exists, and is not from these documents, verdicts and key; move the results away, or give --out a new folder",
                    files::name(&path)
                );
            }
        }
        Ok(())
    }

    pub fn write(&self, plan: &Plan, key: &Key, output: Output) -> Result<Exit> {
        let mut tally = Tally::new();
        let mut refused = self.lines(REFUSED)?;
        plan.each_refusal(|refusal| {
            tally.record(&ProgressBar::hidden(), &placed(&refusal));
            let reason = refusal.failure.message;
            refused.add(json!({ "file": refusal.file, "line": refusal.line, "reason": reason }))
        })?;
        let mut ids = self.lines(IDS)?;
        plan.each_change(|old, new| {
            ids.add(json!({ "old": format!("sha256:{old}"), "new": format!("sha256:{new}") }))
        })?;
        let mut documents = self.lines(DOCUMENTS)?;
        plan.each_reissued(|text| documents.add(text))?;
        let refused = refused.install(&self.0)?;
        let new_ids = ids.install(&self.0)?;
        let reissued = documents.install(&self.0)?;

        if let unknown @ 1.. = plan.unknown_target_count()? {
            terminal::note(format_args!(
                "warning: references to {} were kept as they are, since no document that verifies holds such an event of the registry's. Give the whole corpus in one run.",
                count(unknown, "event")
            ));
        }
        output.print(
            format_args!(
                "reissued {reissued} of {} under {} into {}, with {}; {refused} refused",
                count(reissued + refused, "document"),
                key.id,
                files::name(&self.0.join(DOCUMENTS)),
                count(new_ids, "new event id"),
            ),
            json!({ "key_id": key.id, "reissued": reissued, "new_event_ids": new_ids, "refused_documents": refused }),
        )?;
        Ok(tally.exit)
    }

    fn lines(&self, name: &str) -> Result<Lines> {
        let partial = self.0.join(format!("{name}.partial"));
        let file = files::written(&partial, File::create(&partial))?;
        Ok(Lines {
            writer: BufWriter::new(file),
            partial,
            path: self.0.join(name),
            count: 0,
        })
    }
}

impl Lines {
    fn add(&mut self, line: impl Display) -> Result<()> {
        self.count += 1;
        let written = writeln!(self.writer, "{line}");
        Ok(files::written(&self.path, written)?)
    }

    /// Returns the number of lines.
    fn install(mut self, folder: &Path) -> Result<u64> {
        let mut install = || {
            self.writer.flush()?;
            self.writer.get_ref().sync_all()?;
            fs::rename(&self.partial, &self.path)?;
            File::open(folder)?.sync_all()
        };
        let installed = install();
        files::written(&self.path, installed)?;
        Ok(self.count)
    }
}

fn placed(refusal: &Refusal) -> Failure {
    let Refusal {
        file,
        line,
        failure,
    } = refusal;
    // Why a document is unreadable is said with its place already.
    if failure.message.starts_with(&format!("{file}:")) {
        return failure.clone();
    }
    let exit = failure.exit;
    exit.because(format_args!("{file}:{line}: {failure}"))
}
