//! A web server that knows only files, and notes which ones were asked for. It answers 503 for a path
//! that has a file `PATH.down` beside it. It answers a query from the folder `queried`, if there is
//! one, and otherwise with 404. It also answers as an HTTP proxy.

use std::{
    fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    sync::mpsc::{self, Receiver, Sender},
    thread,
};

pub struct StaticServer {
    pub url: String,
    requests: Receiver<String>,
}

impl StaticServer {
    /// It serves until the tests end.
    pub fn of(folder: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (sender, requests) = mpsc::channel();
        let url = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            listener
                .incoming()
                .for_each(|stream| drop(answer(stream, &folder, &sender)))
        });
        Self { url, requests }
    }

    /// The paths that were asked for since the last call.
    pub fn requests(&self) -> Vec<String> {
        self.requests.try_iter().collect()
    }
}

fn answer(
    stream: io::Result<TcpStream>,
    folder: &Path,
    requests: &Sender<String>,
) -> io::Result<()> {
    let mut stream = stream?;
    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head
        .first()
        .and_then(|line| line.split(' ').nth(1))
        .unwrap_or_default();
    let _ = requests.send(path.into());
    let relative = path
        .trim_start_matches("http://")
        .split_once('/')
        .unwrap_or_default()
        .1;
    let file = match relative.split_once('?') {
        Some((relative, _)) => folder.join("queried").join(relative),
        None => folder.join(relative),
    };
    let (status, body) = match fs::read(file) {
        _ if folder.join(format!("{relative}.down")).exists() => {
            ("503 Service Unavailable", Vec::new())
        }
        Ok(body) => ("200 OK", body),
        Err(_) => ("404 Not Found", Vec::new()),
    };
    write!(
        stream,
        "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    )?;
    stream.write_all(&body)
}
