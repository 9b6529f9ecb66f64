//! A temporary folder in which programs are run.

use std::{
    collections::HashMap,
    env,
    fs::{self, Permissions},
    io::Write,
    net::TcpListener,
    os::{
        linux::net::SocketAddrExt,
        unix::{
            fs::PermissionsExt,
            net::{SocketAddr, UnixDatagram},
        },
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;

use crate::program;

pub struct Sandbox {
    folder: TempDir,
    environment: Vec<(String, String)>,
    programs: HashMap<String, PathBuf>,
}

/// A program that has ended.
#[derive(Debug)]
pub struct Run {
    pub command: String,
    /// -1 if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A port for a server that must come back on the same one. It is below the range that the kernel
/// hands out by itself, so nothing else takes it while the server is down.
pub fn free_port() -> u16 {
    let is_free = |port: &u16| TcpListener::bind(("127.0.0.1", *port)).is_ok() && reserve(*port);
    std::iter::repeat_with(|| rand::random_range(10_000..32_000))
        .find(is_free)
        .unwrap()
}

/// Keeps every other test, in any process, from choosing this port until this process ends.
fn reserve(port: u16) -> bool {
    let name = SocketAddr::from_abstract_name(format!("pith-signer-port-{port}")).unwrap();
    UnixDatagram::bind_addr(&name).map(std::mem::forget).is_ok()
}

/// The most memory that a running process has held, in bytes.
pub fn peak_memory(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .trim()
        .trim_end_matches(" kB");
    Some(kibibytes.parse::<u64>().ok()? << 10)
}

/// Waits for a condition, far longer than it should take.
#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(60),
            "gave up waiting until {what}"
        );
        thread::sleep(Duration::from_millis(10));
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self {
            folder: tempfile::Builder::new().prefix("pith-").tempdir().unwrap(),
            environment: Vec::new(),
            programs: HashMap::new(),
        }
    }

    /// For every program that is run here.
    pub fn set_env(&mut self, name: &str, value: impl AsRef<Path>) {
        self.environment
            .push((name.into(), value.as_ref().to_str().unwrap().into()));
    }

    /// What a command line that starts with `word` runs from now on.
    pub fn set_program(&mut self, word: &str, path: PathBuf) {
        self.programs.insert(word.into(), path);
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Only its owner can read it, as `signerd check` requires.
    pub fn write_secret(&self, name: &str, content: impl AsRef<[u8]>) {
        self.write(name, content);
        fs::set_permissions(self.path(name), Permissions::from_mode(0o600)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    /// A command line that is split at spaces. `signerd` and `signerctl` are the built ones.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = match words.next().unwrap() {
            name if self.programs.contains_key(name) => Command::new(&self.programs[name]),
            name @ ("signerd" | "signerctl") => Command::new(program(name)),
            name => Command::new(name),
        };
        for (name, _) in env::vars().filter(|(name, _)| name.starts_with("SIGNER_")) {
            command.env_remove(name);
        }
        command
            .args(words)
            .current_dir(self.folder.path())
            .envs(self.environment.clone())
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, line: &str) -> Run {
        Run::of(&mut self.command(line), b"")
    }

    pub fn run_with_input(&self, line: &str, input: impl AsRef<[u8]>) -> Run {
        Run::of(&mut self.command(line), input.as_ref())
    }
}

impl Run {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let spawned = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        let mut child = spawned.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
        let mut stdin = child.stdin.take().unwrap();
        let output = thread::scope(|scope| {
            // A program may end without reading all its input.
            scope.spawn(move || stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self {
            command: format!("{command:?}"),
            code: output.status.code().unwrap_or(-1),
            stdout,
            stderr,
        }
    }

    /// Requires this exit status.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "{}\n{}{}",
            self.command, self.stdout, self.stderr
        );
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Requires this text on stdout or stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let Self {
            command,
            stdout,
            stderr,
            ..
        } = &self;
        assert!(
            stdout.contains(text) || stderr.contains(text),
            "no {text:?} from {command}\n{stdout}{stderr}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}
