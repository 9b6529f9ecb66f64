//! A TCP proxy in front of PostgreSQL, which can stop any message on its way, delay the link, or
//! black-hole it. It cannot see the messages inside TLS, but does the rest there too.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Condvar, Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering::SeqCst},
        mpsc::{self, Sender},
    },
    thread,
    time::Duration,
};

use crate::{
    Postgres,
    wire::{self, Message, Transcript},
};

/// The first byte of a TLS handshake.
const TLS: u8 = 0x16;
const TLS_REQUEST: [u8; 8] = [0, 0, 0, 8, 0x04, 0xd2, 0x16, 0x2f];

pub struct Proxy {
    pub port: u16,
    link: Arc<Link>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ways {
    Requests,
    Replies,
    Both,
}

/// A message that one side has sent and the other has not seen. It goes on when it is dropped.
pub struct Held {
    pub message: Message,
    verdict: Sender<Cut>,
    connection: Arc<Connection>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    /// The message never arrives.
    BeforeItLands,
    /// The transaction runs to its end, and the daemon hears no more of it.
    AfterItLands,
}

struct Link {
    state: Mutex<State>,
    healed: Condvar,
}

#[derive(Default)]
struct State {
    target: u16,
    latency: Duration,
    black_hole: Option<Ways>,
    /// How often the link has been healed.
    healings: u64,
    trap: Option<Trap>,
    /// Each series of messages that has logged signatures: the requests, and then the replies.
    commits: Vec<Vec<Message>>,
    closed: bool,
}

type Condition = Box<dyn Fn(&[Message]) -> bool + Send>;

struct Trap {
    condition: Condition,
    sprung: Sender<Held>,
}

struct Connection {
    link: Arc<Link>,
    daemon: TcpStream,
    database: TcpStream,
    transcript: Mutex<Transcript>,
    /// A black hole of its own, which lasts while the link has had this many healings.
    black_hole: Mutex<Option<(Ways, u64)>>,
    unheard: AtomicBool,
}

impl Proxy {
    pub fn new(database: &Postgres) -> Self {
        Self::to(database.port)
    }

    /// In front of a loopback port, such as a pooler's.
    pub fn to(target: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let link = Arc::new(Link {
            state: Mutex::default(),
            healed: Condvar::new(),
        });
        let proxy = Self {
            port: listener.local_addr().unwrap().port(),
            link: link.clone(),
        };
        proxy.point_at(target);
        thread::spawn(move || {
            let daemons = listener.incoming().flatten();
            for daemon in daemons.take_while(|_| !link.state().closed) {
                let link = link.clone();
                thread::spawn(move || Connection::serve(link, daemon));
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

    /// Where new connections go.
    pub fn point_at(&self, target: u16) {
        self.link.state().target = target;
    }

    /// Added each way.
    pub fn set_latency(&self, latency: Duration) {
        self.link.state().latency = latency;
    }

    /// Sockets stay open, and nothing passes, not even a close. New connections are accepted and
    /// then hang, as at a host that has hung.
    pub fn black_hole(&self, ways: Ways) {
        self.link.state().black_hole = Some(ways);
    }

    /// Ends every black hole. What was sent meanwhile arrives, as TCP would have it.
    pub fn heal(&self) {
        let mut state = self.link.state();
        state.black_hole = None;
        state.healings += 1;
        self.link.healed.notify_all();
    }

    /// Sets a trap for the request that commits the next transaction that adds rows. The function
    /// waits until it is sprung.
    pub fn hold_next_commit(&self) -> impl FnOnce() -> Held + use<> {
        self.hold_when(|seen: &[Message]| wire::is_at_commit(seen) && wire::adds_rows(seen))
    }

    /// Every beginning of a commit of signatures, once one that locks the head first and one that does
    /// not have both passed.
    pub fn beginnings_of_commits(&self) -> Option<Vec<Vec<Message>>> {
        let commits = &self.link.state().commits;
        let mut beginnings = Vec::new();
        for locks_first in [false, true] {
            let of_this_kind = |commit: &&Vec<Message>| wire::locks_first(commit) == locks_first;
            let commit = commits.iter().find(of_this_kind)?;
            beginnings.extend((1..=commit.len()).map(|length| commit[..length].to_vec()));
        }
        Some(beginnings)
    }

    /// Sets a trap for the last of these messages, in the next transaction that is like them up to there.
    pub fn hold_after(&self, beginning: &[Message]) -> impl FnOnce() -> Held + use<> {
        let wanted = beginning.to_vec();
        self.hold_when(Box::new(move |seen: &[Message]| {
            wire::same_way_as_last(seen).eq(wire::same_way_as_last(&wanted))
        }) as Condition)
    }

    /// Sets a trap for the next message that meets a condition, which is given the transaction so
    /// far, ending with that message.
    pub fn hold_when<F>(&self, condition: F) -> impl FnOnce() -> Held + use<F>
    where
        F: Fn(&[Message]) -> bool + Send + 'static,
    {
        let (sprung, held) = mpsc::channel();
        let condition = Box::new(condition);
        self.link.state().trap = Some(Trap { condition, sprung });
        move || {
            held.recv_timeout(Duration::from_secs(60))
                .expect("the replica commits something")
        }
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.link.state().closed = true;
        self.heal();
        // Wakes the thread that accepts.
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl Held {
    /// Closes its connection.
    pub fn cut(self, cut: Cut) {
        self.verdict.send(cut).unwrap();
    }

    /// Black-holes its connection alone, from this message on, until the proxy is healed. For the whole
    /// link, call [`Proxy::black_hole`] and then drop this.
    pub fn black_hole(self, ways: Ways) {
        let healings = self.connection.link.state().healings;
        *self.connection.black_hole.lock().unwrap() = Some((ways, healings));
    }
}

impl Ways {
    fn include(self, way: Self) -> bool {
        self == way || self == Self::Both
    }
}

impl Link {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Waits out the link's black hole, and a connection's own.
    fn wait_until_open(&self, way: Ways, own: Option<(Ways, u64)>) {
        let is_blocked = |state: &mut State| {
            state.black_hole.is_some_and(|ways| ways.include(way))
                || own.is_some_and(|(ways, since)| ways.include(way) && since == state.healings)
        };
        drop(self.healed.wait_while(self.state(), is_blocked));
    }

    fn note_commit(&self, mut messages: Vec<Message>) {
        messages.sort_by_key(|message| !message.kind.is_request());
        let commits = &mut self.state().commits;
        if !commits.contains(&messages) {
            commits.push(messages);
        }
    }
}

impl Connection {
    fn serve(link: Arc<Link>, daemon: TcpStream) -> io::Result<()> {
        link.wait_until_open(Ways::Requests, None);
        let target = link.state().target;
        let database = TcpStream::connect(("127.0.0.1", target))?;
        daemon.set_nodelay(true)?;
        database.set_nodelay(true)?;
        let connection = Arc::new(Self {
            link,
            daemon,
            database,
            transcript: Mutex::default(),
            black_hole: Mutex::default(),
            unheard: AtomicBool::default(),
        });
        let is_plain = connection.start_up()?;
        thread::scope(|scope| {
            scope.spawn(|| connection.relay(Ways::Requests, is_plain));
            connection.relay(Ways::Replies, is_plain);
        });
        Ok(())
    }

    /// Relays the first messages, which have no type. Returns whether what follows is in the clear.
    fn start_up(&self) -> io::Result<bool> {
        let mut start = [0; 8];
        (&self.daemon).read_exact(&mut start)?;
        self.send(Ways::Requests, &start)?;
        if start == TLS_REQUEST {
            let mut answer = [0];
            (&self.database).read_exact(&mut answer)?;
            self.send(Ways::Replies, &answer)?;
            return Ok(answer == *b"N" && self.start_up()?);
        }
        if start[0] == TLS {
            return Ok(false);
        }
        let length = u32::from_be_bytes(*start.first_chunk().unwrap());
        let mut rest = vec![0; (length as usize).saturating_sub(start.len())];
        (&self.daemon).read_exact(&mut rest)?;
        self.send(Ways::Requests, &rest)?;
        Ok(true)
    }

    /// Copies one way until its sender closes, and then passes the close on.
    fn relay(self: &Arc<Self>, way: Ways, is_plain: bool) {
        let (mut from, to) = self.ends(way);
        let mut buffer = vec![0; 64 << 10];
        let mut waiting = Vec::new();
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let latency = self.link.state().latency;
            thread::sleep(latency);
            let sent = if is_plain {
                waiting.extend(&buffer[..length]);
                self.send_messages(way, &mut waiting)
            } else {
                self.send(way, &buffer[..length])
            };
            if sent.is_err() {
                break;
            }
        }
        self.wait_until_open(way);
        let _ = to.shutdown(Shutdown::Both);
    }

    /// Sends the whole messages in `waiting`, and leaves the rest there.
    fn send_messages(self: &Arc<Self>, way: Ways, waiting: &mut Vec<u8>) -> io::Result<()> {
        let mut passed = 0;
        while let Some(length) = wire::frame_length(&waiting[passed..]) {
            let frame = &waiting[passed..passed + length];
            let is_last = way == Ways::Replies && wire::ends_transaction(frame);
            if let Some((trap, message)) = self.follow(way, frame, is_last) {
                self.send(way, waiting.drain(..passed).as_slice())?;
                passed = 0;
                match self.hold(trap, message) {
                    Some(Cut::BeforeItLands) => return self.cut(),
                    Some(Cut::AfterItLands) => self.unheard.store(true, SeqCst),
                    None => {}
                }
            }
            if is_last && self.unheard.load(SeqCst) {
                return self.cut();
            }
            passed += length;
        }
        self.send(way, waiting.drain(..passed).as_slice())
    }

    /// Adds a message to the transcript. Returns the trap that it springs, if any.
    fn follow(&self, way: Ways, frame: &[u8], is_last: bool) -> Option<(Trap, Message)> {
        let mut transcript = self.transcript.lock().unwrap();
        if way == Ways::Requests {
            transcript.add_request(frame);
        } else {
            transcript.add_reply(frame);
        }
        let seen = &mut transcript.transaction;
        let trap = self
            .link
            .state()
            .trap
            .take_if(|trap| (trap.condition)(seen));
        let sprung = trap.map(|trap| (trap, seen[seen.len() - 1].clone()));
        if is_last {
            let whole = std::mem::take(seen);
            if wire::logs_signatures(&whole) {
                self.link.note_commit(whole);
            }
        }
        sprung
    }

    fn hold(self: &Arc<Self>, trap: Trap, message: Message) -> Option<Cut> {
        let (verdict, decided) = mpsc::channel();
        drop(trap.sprung.send(Held {
            message,
            verdict,
            connection: self.clone(),
        }));
        decided.recv().ok()
    }

    fn cut(&self) -> io::Result<()> {
        let _ = self.daemon.shutdown(Shutdown::Both);
        let _ = self.database.shutdown(Shutdown::Both);
        Err(io::ErrorKind::ConnectionAborted.into())
    }

    fn send(&self, way: Ways, bytes: &[u8]) -> io::Result<()> {
        if way == Ways::Replies && self.unheard.load(SeqCst) {
            return Ok(());
        }
        self.wait_until_open(way);
        let (_, mut to) = self.ends(way);
        to.write_all(bytes)
    }

    fn wait_until_open(&self, way: Ways) {
        let own = *self.black_hole.lock().unwrap();
        self.link.wait_until_open(way, own);
    }

    /// The sender and the receiver.
    fn ends(&self, way: Ways) -> (&TcpStream, &TcpStream) {
        if way == Ways::Requests {
            (&self.daemon, &self.database)
        } else {
            (&self.database, &self.daemon)
        }
    }
}
