//! Puts a server further away: a relay on loopback that holds each packet for a while, with any number
//! on their way at once.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use crate::load::percentile;

const PINGS: usize = 300;

/// Returns the relay's port. It lasts as long as the process.
pub fn relay_to(port: u16, round_trip: Duration) -> u16 {
    serve(move |near| {
        let far = TcpStream::connect(("127.0.0.1", port))?;
        thread::scope(|scope| {
            scope.spawn(|| pass_on(&far, &near, round_trip / 2));
            pass_on(&near, &far, round_trip / 2)
        })
    })
}

/// What such a relay really adds to a round trip, in seconds. Threads wake late.
pub fn measure(round_trip: Duration) -> f64 {
    let echo = serve(|stream| io::copy(&mut &stream, &mut &stream).map(drop));
    median_ping(relay_to(echo, round_trip)) - median_ping(echo)
}

fn median_ping(port: u16) -> f64 {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    let ping = |_| {
        let sent = Instant::now();
        stream.write_all(&[0]).unwrap();
        stream.read_exact(&mut [0]).unwrap();
        sent.elapsed().as_secs_f64()
    };
    percentile(&Vec::from_iter((0..PINGS).map(ping)), 50)
}

fn serve(handle: impl Fn(TcpStream) -> io::Result<()> + Copy + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || handle(stream));
        }
    });
    port
}

fn pass_on(mut from: &TcpStream, mut to: &TcpStream, delay: Duration) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (on_its_way, arriving) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = from.read(&mut buffer) {
                let _ = on_its_way.send((Instant::now() + delay, buffer[..length].to_vec()));
            }
        });
        for (due, bytes) in arriving {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&bytes)?;
        }
        to.shutdown(Shutdown::Both)
    })
}
