//! Stands between a daemon and a key service that speaks plain HTTP/1.1, to count and disturb its calls.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::Duration,
};

const END_OF_REQUEST_LINE: &str = " HTTP/1.1\r\n";

pub struct Relay {
    pub port: u16,
    state: Arc<Mutex<State>>,
}

/// What becomes of each request.
#[derive(Clone, Copy, Default)]
pub enum Fate {
    #[default]
    Passed,
    Dropped,
    Ignored,
    /// With this status and this body, by the relay itself.
    Answered(u16, &'static str),
}

#[derive(Default)]
struct State {
    mark: &'static str,
    fate: Fate,
    latency: Duration,
    sent: String,
}

impl Relay {
    pub fn to(target: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            port: listener.local_addr().unwrap().port(),
            state: Arc::default(),
        };
        let state = relay.state.clone();
        thread::spawn(move || {
            for caller in listener.incoming().flatten() {
                let state = state.clone();
                thread::spawn(move || serve(caller, target, &state));
            }
        });
        relay
    }

    pub fn set_fate(&self, fate: Fate) {
        self.set_fate_of("", fate);
    }

    /// Only for the requests whose head has this text. The rest are passed.
    pub fn set_fate_of(&self, mark: &'static str, fate: Fate) {
        let mut state = self.state.lock().unwrap();
        state.mark = mark;
        state.fate = fate;
    }

    /// Added to each request.
    pub fn set_latency(&self, latency: Duration) {
        self.state.lock().unwrap().latency = latency;
    }

    pub fn requests(&self) -> usize {
        self.count(END_OF_REQUEST_LINE)
    }

    /// How often the requests so far have had this text.
    pub fn count(&self, text: &str) -> usize {
        self.state.lock().unwrap().sent.matches(text).count()
    }
}

fn serve(caller: TcpStream, target: u16, state: &Mutex<State>) -> io::Result<()> {
    let service = TcpStream::connect(("127.0.0.1", target))?;
    caller.set_nodelay(true)?;
    service.set_nodelay(true)?;
    thread::scope(|scope| {
        scope.spawn(|| {
            let _ = io::copy(&mut &service, &mut &caller);
            caller.shutdown(Shutdown::Both)
        });
        let _ = pass_requests(&caller, &service, state);
        service.shutdown(Shutdown::Both)
    })
}

fn pass_requests(
    mut caller: &TcpStream,
    mut service: &TcpStream,
    state: &Mutex<State>,
) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    let mut fate = Fate::Passed;
    while let count @ 1.. = caller.read(&mut buffer)? {
        let text = String::from_utf8_lossy(&buffer[..count]);
        let mut locked = state.lock().unwrap();
        locked.sent += &text;
        let State {
            mark,
            fate: set,
            latency,
            ..
        } = *locked;
        drop(locked);
        let is_start = text.contains(END_OF_REQUEST_LINE);
        if is_start {
            fate = if text.contains(mark) {
                set
            } else {
                Fate::Passed
            };
            thread::sleep(latency);
        }
        match fate {
            Fate::Passed => service.write_all(&buffer[..count])?,
            Fate::Dropped => break,
            Fate::Answered(status, body) if is_start => {
                let length = body.len();
                let head =
                    format!("HTTP/1.1 {status} \r\nConnection: close\r\nContent-Length: {length}");
                caller.write_all(format!("{head}\r\n\r\n{body}").as_bytes())?;
            }
            Fate::Answered(..) | Fate::Ignored => {}
        }
    }
    Ok(())
}
