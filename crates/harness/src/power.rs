//! Power cuts for one folder of files. A program that runs with `power.c` preloaded keeps a journal
//! of its writes and syncs, and a cut puts the folder back to what a disk must have kept.
//!
//! That is the least that POSIX promises: a file's bytes and length as of its last sync, and the
//! folder's names as of its own last sync.

use std::{
    collections::HashMap,
    fs::{self, File},
    io::Write,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use crate::Sandbox;

const WRITTEN: u64 = 0;
const FILE_SYNCED: u64 = 1;

pub struct Power {
    folder: PathBuf,
    /// Has the library and the journal.
    sandbox: Sandbox,
    /// The inode of each name that is on the disk.
    names: HashMap<String, u64>,
    /// The bytes that are on the disk, by inode.
    files: HashMap<u64, Vec<u8>>,
    /// Held open, so that no new file gets the inode number of one that was removed.
    pinned: Vec<File>,
}

struct Record<'a> {
    kind: u64,
    inode: u64,
    /// Where a write starts, or how long a file was when it was synced.
    position: usize,
    bytes: &'a [u8],
}

impl Power {
    /// Makes the folder if need be. What it holds now counts as synced.
    pub fn to(folder: &Path) -> Self {
        fs::create_dir_all(folder).unwrap();
        let sandbox = Sandbox::new();
        sandbox.write("power.c", include_str!("power.c"));
        sandbox
            .run("cc -shared -fPIC -Wall -o power.so power.c")
            .ok();
        let mut power = Self {
            folder: folder.canonicalize().unwrap(),
            sandbox,
            names: HashMap::new(),
            files: HashMap::new(),
            pinned: Vec::new(),
        };
        power.switch_on();
        power
    }

    /// The variables for the one program that runs between two cuts.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let path = |name| self.sandbox.path(name).display().to_string();
        vec![
            ("LD_PRELOAD", path("power.so")),
            ("POWER_JOURNAL", path("journal")),
            ("POWER_FOLDER", self.folder.display().to_string()),
        ]
    }

    /// The same, for a program whose `fsync` and `fdatasync` are to do nothing.
    pub fn environment_without_syncs(&self) -> Vec<(&'static str, String)> {
        let mut environment = self.environment();
        environment.push(("POWER_WITHOUT_SYNCS", "1".into()));
        environment
    }

    /// Once the program has ended. `survives` is asked about each write that was not synced, since a
    /// disk may have got round to any of them. Returns how many were dropped.
    pub fn cut(&mut self, mut survives: impl FnMut() -> bool) -> usize {
        let journal = fs::read(self.sandbox.path("journal")).unwrap();
        let mut dropped = 0;
        for write in self.replay(&journal) {
            if survives() {
                self.apply(&write);
            } else {
                dropped += 1;
            }
        }
        fs::remove_dir_all(&self.folder).unwrap();
        fs::create_dir(&self.folder).unwrap();
        for (name, inode) in &self.names {
            let mut options = File::options();
            options.create_new(true).write(true).mode(0o600);
            let mut file = options.open(self.folder.join(name)).unwrap();
            file.write_all(self.files.entry(*inode).or_default())
                .unwrap();
        }
        self.switch_on();
        dropped
    }

    /// Applies what was synced, and returns the writes that were not.
    fn replay<'a>(&mut self, mut journal: &'a [u8]) -> Vec<Record<'a>> {
        let mut unsynced = Vec::new();
        while let Some(record) = Record::take(&mut journal) {
            match record.kind {
                WRITTEN => unsynced.push(record),
                FILE_SYNCED => {
                    for write in unsynced.extract_if(.., |write| write.inode == record.inode) {
                        self.apply(&write);
                    }
                    let file = self.files.entry(record.inode).or_default();
                    file.resize(record.position, 0);
                }
                _ => self.names = record.names(),
            }
        }
        unsynced
    }

    fn apply(&mut self, write: &Record) {
        let file = self.files.entry(write.inode).or_default();
        let end = write.position + write.bytes.len();
        file.resize(end.max(file.len()), 0);
        file[write.position..end].copy_from_slice(write.bytes);
    }

    fn switch_on(&mut self) {
        self.sandbox.write("journal", "");
        self.names.clear();
        self.files.clear();
        self.pinned.clear();
        for entry in fs::read_dir(&self.folder).unwrap().map(Result::unwrap) {
            let inode = entry.metadata().unwrap().ino();
            let name = entry.file_name().into_string().unwrap();
            self.names.insert(name, inode);
            self.files.insert(inode, fs::read(entry.path()).unwrap());
            self.pinned.push(File::open(entry.path()).unwrap());
        }
    }
}

impl<'a> Record<'a> {
    /// `None` at the end, or at a record that the kill cut short.
    fn take(journal: &mut &'a [u8]) -> Option<Self> {
        let mut number = || Some(u64::from_ne_bytes(journal.split_off(..8)?.try_into().ok()?));
        let kind = number()?;
        let inode = number()?;
        let position = number()? as usize;
        let length = number()? as usize;
        Some(Self {
            kind,
            inode,
            position,
            bytes: journal.split_off(..length)?,
        })
    }

    /// Of a folder that was synced.
    fn names(&self) -> HashMap<String, u64> {
        let parse = |line: &str| {
            let (inode, name) = line.split_once(' ').unwrap();
            (name.to_owned(), inode.parse().unwrap())
        };
        let lines = str::from_utf8(self.bytes).unwrap().lines();
        lines.map(parse).collect()
    }
}
