//! A small HTTP server on loopback, for standing in for other people's services.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

/// A status, and a body. For a redirect, the body is its target.
pub type Answer = (u16, Vec<u8>);

/// Gives each request's path and body to `answer`, until the tests end. Returns its URL.
pub fn serve(answer: impl Fn(&str, &[u8]) -> Answer + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let answer = Arc::new(answer);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let answer = answer.clone();
            thread::spawn(move || serve_one(stream, &*answer));
        }
    });
    url
}

fn serve_one(mut stream: TcpStream, answer: &impl Fn(&str, &[u8]) -> Answer) -> io::Result<()> {
    let mut reader = BufReader::new(&stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1));
    let length = head.iter().find_map(|line| {
        let line = line.to_lowercase();
        line.strip_prefix("content-length: ")?.parse().ok()
    });
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body)?;

    let (status, body) = answer(path.unwrap_or_default(), &body);
    let mut head = format!("HTTP/1.1 {status} \r\nConnection: close\r\n");
    if status == 307 {
        head += &format!("Location: {}\r\n", String::from_utf8_lossy(&body));
    }
    head += &format!("Content-Length: {}\r\n\r\n", body.len());
    stream.write_all(&[head.as_bytes(), &body].concat())
}
