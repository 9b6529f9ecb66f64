//! A TCP proxy in front of PostgreSQL, which can stop a commit on its way.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc::{self, Sender},
    },
    thread,
    time::Duration,
};

use crate::Postgres;

pub struct Proxy {
    port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    trap: Mutex<Option<Sender<HeldCommit>>>,
    closed: AtomicBool,
}

/// A `COMMIT` that the daemon has sent and the database has not seen. It goes on when it is dropped.
pub struct HeldCommit(Sender<Cut>);

#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    /// The database never sees the commit.
    BeforeItLands,
    /// The database commits, and the daemon never hears so.
    AfterItLands,
}

struct Connection {
    daemon: TcpStream,
    database: TcpStream,
    /// Whether the open transaction has added rows, and so is not a read or a probe.
    inserted: AtomicBool,
    cut_at_reply: AtomicBool,
}

impl Proxy {
    pub fn new(database: &Postgres) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let target = database.port;
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            shared: Arc::default(),
        };
        let shared = proxy.shared.clone();
        thread::spawn(move || {
            for daemon in listener
                .incoming()
                .flatten()
                .take_while(|_| !shared.closed.load(SeqCst))
            {
                let Ok(database) = TcpStream::connect(("127.0.0.1", target)) else {
                    continue;
                };
                let (inserted, cut_at_reply) = Default::default();
                let connection = Arc::new(Connection {
                    daemon,
                    database,
                    inserted,
                    cut_at_reply,
                });
                let other = connection.clone();
                let shared = shared.clone();
                thread::spawn(move || connection.relay_requests(&shared));
                thread::spawn(move || other.relay_replies());
            }
        });
        proxy
    }

    /// Its table for the daemon's settings.
    pub fn settings(&self) -> String {
        format!(
            "[postgres]\nurl = \"postgresql://signer@127.0.0.1:{}/postgres\"\n",
            self.port
        )
    }

    /// Sets a trap for the next commit that adds to the log. The function waits until it is sprung.
    pub fn hold_next_commit(&self) -> impl FnOnce() -> HeldCommit + use<> {
        let (trap, sprung) = mpsc::channel();
        *self.shared.trap.lock().unwrap() = Some(trap);
        move || {
            sprung
                .recv_timeout(Duration::from_secs(60))
                .expect("the replica commits something")
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.closed.store(true, SeqCst);
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl HeldCommit {
    pub fn cut(self, cut: Cut) {
        self.0.send(cut).unwrap();
    }
}

impl Connection {
    /// The driver sends `COMMIT` by itself, once all before it is answered, so it is never split.
    fn relay_requests(&self, shared: &Shared) {
        self.relay(&self.daemon, &self.database, |bytes| {
            let commits_rows = contains(bytes, b"COMMIT\0") && self.inserted.swap(false, SeqCst);
            let Some(trap) = shared.trap.lock().unwrap().take_if(|_| commits_rows) else {
                return true;
            };
            let (held, verdict) = mpsc::channel();
            drop(trap.send(HeldCommit(held)));
            let cut = verdict.recv().ok();
            self.cut_at_reply
                .store(cut == Some(Cut::AfterItLands), SeqCst);
            cut != Some(Cut::BeforeItLands)
        });
    }

    fn relay_replies(&self) {
        self.relay(&self.database, &self.daemon, |bytes| {
            self.inserted
                .fetch_or(contains(bytes, b"INSERT 0 "), SeqCst);
            !self.cut_at_reply.load(SeqCst)
        });
    }

    /// Copies until either side closes, or `passes` says no, and then closes both.
    fn relay(&self, mut from: &TcpStream, mut to: &TcpStream, passes: impl Fn(&[u8]) -> bool) {
        let _ = to.set_nodelay(true);
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && passes(&buffer[..length])
            && to.write_all(&buffer[..length]).is_ok()
        {}
        for stream in [from, to] {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }
}

fn contains(bytes: &[u8], text: &[u8]) -> bool {
    bytes.windows(text.len()).any(|window| window == text)
}
