//! Vault's HTTP API: the address, the token, and what each status means. Every call blocks.

use std::time::Duration;

use http::{HeaderValue, Method, StatusCode};
use parking_lot::Mutex;
use pith_signer_certificates as certificates;
use pith_signer_core::text::{printable, with_causes};
use pith_signer_files as files;
use reqwest::{blocking, redirect::Policy};
use serde::Deserialize;
use zeroize::Zeroizing;

use crate::{
    custody::{
        error::{Fault, SetupError},
        remote::Answer,
    },
    settings, tls,
};

pub const DEADLINE: Duration = Duration::from_secs(4);
const MAX_ERROR_CHARACTERS: usize = 300;

pub struct Client {
    settings: settings::Vault,
    http: Mutex<blocking::Client>,
    /// As its file last had it.
    token: Mutex<Option<HeaderValue>>,
}

/// What Vault did with a request that reached it and was allowed.
pub enum Reply {
    Done(Zeroizing<Vec<u8>>),
    NotFound,
    Rejected(String),
}

#[derive(Default, Deserialize)]
struct Errors {
    errors: Option<Vec<String>>,
}

impl Client {
    pub fn new(settings: &settings::Vault) -> Result<Self, SetupError> {
        Ok(Self {
            http: connect(settings)?.into(),
            settings: settings.clone(),
            token: Mutex::default(),
        })
    }

    pub fn address(&self) -> &str {
        self.settings.address.trim_end_matches('/')
    }

    /// `path` is below the mount. Every request that we make can be repeated.
    pub fn call(&self, method: Method, path: &str, body: &str) -> Answer<Reply> {
        let path = format!("{}/{path}", self.settings.mount.trim_matches('/'));
        let token = self.token()?;
        match self.send(&method, &path, body, &token) {
            // The token may have been replaced while the request was on its way.
            Err(Fault::Denied { .. }) if self.token()? != token => {}
            // An idle connection may have been closed.
            Err(Fault::Unreachable(_)) => self.renew_roots(),
            answer => return answer,
        }
        self.send(&method, &path, body, &self.token()?)
    }

    fn send(&self, method: &Method, path: &str, body: &str, token: &HeaderValue) -> Answer<Reply> {
        let http = self.http.lock().clone();
        let request = http
            .request(method.clone(), format!("{}/v1/{path}", self.address()))
            .header("x-vault-token", token)
            .header("x-vault-request", "true")
            .body(body.to_owned())
            .timeout(DEADLINE);
        let response = request.send().map_err(lost)?;
        let status = response.status();
        let body = Zeroizing::new(Vec::from(response.bytes().map_err(lost)?));
        if status.is_success() {
            return Ok(Reply::Done(body));
        }
        refusal(status, path, &body)
    }

    /// An agent renews the file. While that cannot be read, the last token is better than none.
    fn token(&self) -> Answer<HeaderValue> {
        let path = &self.settings.token_file;
        let mut last = self.token.lock();
        if let Some(token) = last.as_ref().filter(|_| files::is_stream(path)) {
            return Ok(token.clone());
        }
        let text = files::read_secret(path).map_err(|error| error.to_string());
        let read = text.and_then(|text| as_header(&text).ok_or_else(|| not_a_token(path)));
        if let Ok(token) = &read {
            *last = Some(token.clone());
        }
        last.clone().map_or(read, Ok).map_err(|cause| {
            Fault::Unreachable(format!("there is no token in vault.token_file: {cause}"))
        })
    }

    /// The CA may have changed. If its file is bad, the roots in hand stay.
    fn renew_roots(&self) {
        let ca_file = self.settings.ca_file.as_deref();
        if ca_file.is_some_and(|path| !files::is_stream(path))
            && let Ok(http) = connect(&self.settings)
        {
            *self.http.lock() = http;
        }
    }
}

/// No proxy and no redirect, either of which would take the token elsewhere.
fn connect(settings: &settings::Vault) -> Result<blocking::Client, SetupError> {
    let roots = match &settings.ca_file {
        Some(path) => certificates::read_roots(path)?,
        None => tls::system_roots(),
    };
    let tls = rustls::ClientConfig::builder_with_provider(tls::provider())
        .with_safe_default_protocol_versions()
        .expect(tls::VERSIONS)
        .with_root_certificates(roots)
        .with_no_client_auth();
    let client = blocking::Client::builder()
        .tls_backend_preconfigured(tls)
        .user_agent(concat!("pith-signer/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .no_proxy()
        .no_gzip()
        .build();
    client.map_err(|error| SetupError::Client(with_causes(&error)))
}

fn as_header(text: &str) -> Option<HeaderValue> {
    let text = text.trim();
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic()) && !text.starts_with('{');
    let mut header = HeaderValue::from_str(text).ok().filter(|_| is_plain)?;
    header.set_sensitive(true);
    Some(header)
}

fn not_a_token(path: &std::path::Path) -> String {
    let name = files::name(path);
    format!("{name} is not one word of plain text; an agent's sink must not wrap or encrypt it")
}

fn lost(error: reqwest::Error) -> Fault {
    if error.is_timeout() {
        return Fault::NoAnswer(DEADLINE);
    }
    let cause = printable(&with_causes(&error.without_url()));
    let advice = certificates::advise(&cause);
    let advice = advice.unwrap_or("check vault.address, and that Vault runs");
    Fault::Unreachable(format!("{cause}; {advice}"))
}

/// Only Vault's own `errors` are repeated: a proxy's page might show the request's headers.
fn refusal(status: StatusCode, path: &str, body: &[u8]) -> Answer<Reply> {
    let Errors { errors } = serde_json::from_slice(body).unwrap_or_default();
    let is_from_vault = errors.is_some();
    let words = errors.unwrap_or_default().join("; ");
    let words = words.split_whitespace().collect::<Vec<_>>().join(" ");
    let words = format!("{:.MAX_ERROR_CHARACTERS$}", printable(&words));
    match status.as_u16() {
        404 if is_from_vault && words.is_empty() => Ok(Reply::NotFound),
        404 => Err(Fault::Failed(format!(
            "it has no {path}; check vault.mount, and that Transit is enabled there"
        ))),
        400 if is_from_vault => Ok(Reply::Rejected(words)),
        401 | 403 => Err(Fault::Denied {
            request: path.into(),
            remedy: "that the token in vault.token_file has not expired, and its policy",
        }),
        429 => Err(Fault::Throttled("the callers' rates")),
        503 if words.contains("sealed") => Err(Fault::Sealed),
        300..=399 => Err(Fault::Failed(
            "it redirects; give the active node's address, or let standbys forward".into(),
        )),
        _ => Err(Fault::Failed(format!("HTTP {status} {words}"))),
    }
}
