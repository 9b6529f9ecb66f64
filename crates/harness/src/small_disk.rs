//! A disk that can really be filled: a tmpfs in a mount namespace of its own, which other processes
//! reach through `/proc`. It is gone once it is dropped.

use std::{
    fs::File,
    io::{BufRead, BufReader, ErrorKind, Write},
    os::unix::{fs::chown, process::CommandExt},
    path::PathBuf,
    process::{Child, Stdio},
};

use crate::Sandbox;

/// The filler is made here, since only the disk's owner can make files on it.
const MOUNT: &str = r#"mount -t tmpfs -o "size=$0m" tmpfs "$PWD"
mkdir -m 700 "$PWD/files"
touch "$PWD/filler"
echo mounted
exec cat"#;

pub struct SmallDisk {
    /// Keeps the namespace alive until its stdin is closed.
    holder: Child,
    mount_point: Sandbox,
}

impl SmallDisk {
    pub fn owned_by(user: Option<u32>, mebibytes: u32) -> Self {
        let mount_point = Sandbox::new();
        chown(mount_point.path(""), user, user).unwrap();
        let mut command = mount_point.command("unshare --map-root-user --mount sh -ec");
        command.arg(MOUNT).arg(mebibytes.to_string());
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        if let Some(user) = user {
            command.uid(user).gid(user);
        }
        let mut holder = command.spawn().expect("unshare is installed");
        let mut said = String::new();
        let mut output = BufReader::new(holder.stdout.as_mut().unwrap());
        output.read_line(&mut said).unwrap();
        assert_eq!(said, "mounted\n", "this needs user namespaces");
        Self {
            holder,
            mount_point,
        }
    }

    /// An empty folder on it.
    pub fn path(&self) -> PathBuf {
        self.reach("files")
    }

    pub fn fill(&self) {
        let mut filler = File::create(self.reach("filler")).unwrap();
        let block = vec![1; 1 << 20];
        let error = std::iter::repeat_with(|| filler.write_all(&block)).find_map(Result::err);
        assert_eq!(error.unwrap().kind(), ErrorKind::StorageFull);
    }

    pub fn free(&self) {
        File::create(self.reach("filler")).unwrap();
    }

    fn reach(&self, name: &str) -> PathBuf {
        let inside = self.mount_point.path(name);
        format!("/proc/{}/root{}", self.holder.id(), inside.display()).into()
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        let _ = self.holder.kill();
        let _ = self.holder.wait();
    }
}
