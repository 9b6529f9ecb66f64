//! Calls one outside service, such as a witness, a calendar or a webhook. It follows no redirect, and
//! no reply can be long or slow.

use std::{io::Read, time::Duration};

use pith_signer_core::text::{excerpt, with_causes};
use reqwest::{
    Url,
    blocking::{Client, RequestBuilder},
    header::CONTENT_TYPE,
    redirect::Policy,
};

use crate::{error::LocalError, web};

const TIME_FOR_A_REPLY: Duration = Duration::from_secs(5);

pub struct Remote {
    client: Client,
    url: Url,
    max_reply_bytes: usize,
}

pub struct Reply {
    pub status: u16,
    pub body: Vec<u8>,
}

/// None has the URL, which may be a secret.
#[derive(Debug, thiserror::Error)]
pub enum RemoteError {
    #[error("does not answer within {} s", TIME_FOR_A_REPLY.as_secs())]
    Slow,
    #[error("cannot be reached ({0})")]
    Unreachable(String),
    #[error("sent a reply of over {0} bytes")]
    TooLong(usize),
}

impl Remote {
    pub fn new(url: &str, max_reply_bytes: usize) -> Result<Self, LocalError> {
        let url = Url::parse(url).map_err(|error| error.to_string());
        let url = url.and_then(|url| match url.scheme() {
            "http" | "https" => Ok(url),
            _ => Err("it does not start with https:// or http://".into()),
        });
        let url = url.map_err(|cause| LocalError::Url { cause })?;
        Ok(Self {
            client: web::client(&url, None, Policy::none())?,
            url,
            max_reply_bytes,
        })
    }

    /// Its URL, with no password, query or final slash.
    pub fn name(&self) -> String {
        web::shown(&self.url).trim_end_matches('/').into()
    }

    pub fn get(&self, path: &str) -> Result<Reply, RemoteError> {
        self.send(self.client.get(self.below(path)))
    }

    /// An empty path is the URL itself.
    pub fn post(&self, path: &str, kind: &str, body: Vec<u8>) -> Result<Reply, RemoteError> {
        let request = self.client.post(self.below(path));
        self.send(request.header(CONTENT_TYPE, kind).body(body))
    }

    fn below(&self, path: &str) -> Url {
        let mut url = self.url.clone();
        if !path.is_empty() {
            let prefix = self.url.path().trim_end_matches('/');
            url.set_path(&format!("{prefix}/{path}"));
        }
        url
    }

    fn send(&self, request: RequestBuilder) -> Result<Reply, RemoteError> {
        let response = request.timeout(TIME_FOR_A_REPLY).send().map_err(lost)?;
        let status = response.status().as_u16();
        let limit = self.max_reply_bytes;
        let mut body = Vec::new();
        let read = response.take(limit as u64 + 1).read_to_end(&mut body);
        match read.map_err(|error| error.downcast::<reqwest::Error>()) {
            Ok(length) if length > limit => Err(RemoteError::TooLong(limit)),
            Ok(_) => Ok(Reply { status, body }),
            Err(Ok(error)) => Err(lost(error)),
            Err(Err(error)) => Err(RemoteError::Unreachable(with_causes(&error))),
        }
    }
}

impl Reply {
    /// Its status, and the start of its text, made safe to show.
    pub fn describe(&self) -> String {
        let text = String::from_utf8_lossy(&self.body);
        match text.lines().next().map(str::trim) {
            None | Some("") => format!("HTTP {}", self.status),
            Some(line) => format!("HTTP {}, \"{}\"", self.status, excerpt(line)),
        }
    }
}

fn lost(error: reqwest::Error) -> RemoteError {
    if error.is_timeout() {
        return RemoteError::Slow;
    }
    RemoteError::Unreachable(with_causes(&error.without_url()))
}
