//! The generator's connections. Each request is a few headers and a body, and each reply is only
//! searched, so that the generator costs about as much for us as for Vault.

use bytes::{BufMut, Bytes};
use http_body_util::{BodyExt, Full};
use hyper::{Request, client::conn::http1};
use hyper_util::rt::TokioIo;
use memchr::memmem;
use pith_signer_core::public_key::Signature;
use prost::Message;
use tokio::net::TcpStream;

/// No reply waits for the generator to make room.
const WINDOW_BYTES: u32 = 16 << 20;
const SIGNATURE_CHARACTERS: usize = 88;

/// It carries one call at a time.
pub struct Http1(http1::SendRequest<Full<Bytes>>);

/// Clones share the connection.
#[derive(Clone)]
pub struct Grpc(h2::client::SendRequest<Bytes>);

async fn connect(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).await.unwrap();
    stream.set_nodelay(true).unwrap();
    stream
}

impl Http1 {
    pub async fn connect_many(address: &str, count: usize) -> Vec<Self> {
        let mut connections = Vec::new();
        for _ in 0..count {
            let stream = TokioIo::new(connect(address).await);
            let (sender, connection) = http1::handshake(stream).await.unwrap();
            tokio::spawn(connection);
            connections.push(Self(sender));
        }
        connections
    }

    pub async fn send(&mut self, request: Request<Full<Bytes>>) -> Bytes {
        self.0.ready().await.unwrap();
        let reply = self.0.send_request(request).await.unwrap();
        assert!(reply.status().is_success());
        reply.into_body().collect().await.unwrap().to_bytes()
    }
}

impl Grpc {
    pub async fn connect(address: &str) -> Self {
        let mut settings = h2::client::Builder::new();
        settings.initial_window_size(WINDOW_BYTES);
        settings.initial_connection_window_size(WINDOW_BYTES);
        let (sender, connection) = settings.handshake(connect(address).await).await.unwrap();
        tokio::spawn(connection);
        Self(sender)
    }

    pub async fn send(&mut self, head: Request<()>, message: impl Message) -> Vec<u8> {
        let length = message.encoded_len();
        let mut framed = Vec::with_capacity(5 + length);
        framed.put_u8(0);
        framed.put_u32(length as u32);
        message.encode(&mut framed).unwrap();
        let ready = std::future::poll_fn(|context| self.0.poll_ready(context));
        ready.await.unwrap();
        let (reply, mut request) = self.0.send_request(head, false).unwrap();
        request.send_data(framed.into(), true).unwrap();

        let mut body = reply.await.unwrap().into_body();
        let mut received = Vec::new();
        while let Some(piece) = body.data().await {
            let piece = piece.unwrap();
            body.flow_control().release_capacity(piece.len()).unwrap();
            received.extend_from_slice(&piece);
        }
        let trailers = body.trailers().await.unwrap().expect("it is not refused");
        assert_eq!(trailers["grpc-status"], "0");
        received
    }
}

/// Requires `count` signatures in the reply, each after `mark`. Returns the first if `sampled`.
pub fn first_signature(reply: &[u8], mark: &str, count: usize, sampled: bool) -> Option<Signature> {
    assert_eq!(memmem::find_iter(reply, mark).count(), count);
    sampled.then(|| {
        let start = memmem::find(reply, mark.as_bytes()).unwrap() + mark.len();
        let text = str::from_utf8(&reply[start..][..SIGNATURE_CHARACTERS]);
        text.unwrap().parse().unwrap()
    })
}
