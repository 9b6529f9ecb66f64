//! Fetches a site's files over HTTP, through caches or past them.

use std::{
    hash::{BuildHasher, RandomState},
    io::{self, Read},
    path::Path,
    sync::Arc,
    thread,
    time::{Duration, SystemTime},
};

use pith_signer_certificates::read_roots;
use pith_signer_core::{host::is_loopback, key_entry::KEY_DOCUMENT_PATH, text::with_causes};
use pith_signer_files as files;
use reqwest::{
    Url,
    blocking::{Client, Response},
    header::CACHE_CONTROL,
    redirect::{Action, Attempt, Policy},
};
use rustls::{ClientConfig, RootCertStore};

use crate::{
    error::{LocalError, Outage},
    proxy,
};

/// On a daemon's answer that an entry is not in the log. A static server's 404 does not have it.
pub const NOT_LOGGED_HEADER: &str = "pith-signer-not-logged";
/// For a page of a list, were every item in it as large as a daemon takes.
const MAX_PAGE_BYTES: usize = 32 << 20;
/// For any other file but the key document, which grows for ever and may be as large as a saved one.
const MAX_BODY_BYTES: usize = 1 << 20;
/// Set on each request, since the client's own timeout starts again with every byte.
const TIME_FOR_A_FILE: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;
/// Between tries, while a server says that it is busy.
const PAUSES: [Duration; 3] = [
    Duration::from_millis(50),
    Duration::from_millis(250),
    Duration::from_secs(1),
];

#[derive(Clone)]
pub struct Web {
    client: Client,
    /// With a final slash.
    root: Url,
    key_document: Url,
}

pub enum Fetched {
    Body(Vec<u8>),
    /// A daemon says that the log has no such entry.
    NotLogged,
    Absent,
    /// An object store says this of a missing file, and any host of a visitor that it turns away.
    Forbidden(Outage),
}

impl Web {
    /// Takes the site's root, or the URL of its log, checkpoint or key document.
    pub fn new(location: &str, ca_file: Option<&Path>) -> Result<Self, LocalError> {
        let given = Url::parse(location.trim_end_matches('/'));
        let given = given.map_err(|error| LocalError::Url {
            cause: error.to_string(),
        })?;
        let names_document = given.path().ends_with(".json");
        let path = given.path().trim_end_matches('/');
        let root_path = match path.rsplit_once('/') {
            Some((folder, _)) if names_document => folder,
            _ => path
                .strip_suffix("/log/checkpoint")
                .or(path.strip_suffix("/log"))
                .unwrap_or(path),
        };
        let mut root = given.clone();
        root.set_path(&format!("{root_path}/"));
        root.set_query(None);
        let key_document = if names_document {
            given
        } else {
            below(&root, KEY_DOCUMENT_PATH)
        };
        Ok(Self {
            client: client(&root, ca_file, Policy::custom(follow))?,
            root,
            key_document,
        })
    }

    /// Whether nobody on the way could answer in the site's place.
    pub fn is_authentic(&self) -> bool {
        self.root.scheme() == "https" || self.root.host_str().is_some_and(is_loopback)
    }

    pub fn name(&self) -> String {
        shown(&self.root).trim_end_matches('/').into()
    }

    pub fn fetch(&self, path: &str, past_caches: bool) -> Result<Fetched, Outage> {
        let url = match path {
            KEY_DOCUMENT_PATH => self.key_document.clone(),
            _ => below(&self.root, path),
        };
        let limit = size_limit(path);
        if past_caches {
            // Most caches ignore a reader's `Cache-Control`, but none has seen this URL.
            let token = RandomState::new().hash_one(SystemTime::now());
            let mut fresh = url.clone();
            fresh
                .query_pairs_mut()
                .append_pair("fresh", &format!("{token:x}"));
            match self.get(&fresh, limit, true) {
                // Some hosts take no query.
                Ok(Fetched::Absent | Fetched::Forbidden(_))
                | Err(Outage::Status { status: 400, .. }) => {}
                answer => return answer,
            }
        }
        self.get(&url, limit, past_caches)
    }

    fn get(&self, url: &Url, limit: usize, past_caches: bool) -> Result<Fetched, Outage> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let mut request = self.client.get(url.clone()).timeout(TIME_FOR_A_FILE);
            if past_caches {
                request = request.header(CACHE_CONTROL, "no-cache");
            }
            let response = request
                .send()
                .map_err(|error| lost(url, &error.without_url()))?;
            let status = response.status().as_u16();
            if !matches!(status, 429 | 502..=504) {
                return read(url, response, limit);
            }
            let pause = pauses.next().ok_or_else(|| Outage::Busy {
                url: shown(url),
                status,
            })?;
            thread::sleep(pause);
        }
    }
}

fn read(url: &Url, response: Response, limit: usize) -> Result<Fetched, Outage> {
    let status = response.status().as_u16();
    let is_not_logged = response.headers().contains_key(NOT_LOGGED_HEADER);
    // Read to its end whatever the status, so that the connection is used again.
    let body = read_limited(response, limit).map_err(|error| lost(url, &error))?;
    match status {
        200 => Ok(Fetched::Body(body)),
        404 if is_not_logged => Ok(Fetched::NotLogged),
        404 | 410 => Ok(Fetched::Absent),
        403 => Ok(Fetched::Forbidden(Outage::Status {
            url: shown(url),
            status,
        })),
        301..=303 | 307 | 308 => Err(Outage::Redirect { url: shown(url) }),
        _ => Err(Outage::Status {
            url: shown(url),
            status,
        }),
    }
}

pub fn size_limit(path: &str) -> usize {
    if path == KEY_DOCUMENT_PATH {
        files::MAX_FILE_BYTES
    } else if path.ends_with("/recent") || path.contains("/after/") {
        MAX_PAGE_BYTES
    } else {
        MAX_BODY_BYTES
    }
}

pub fn read_limited(reader: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(32 << 10);
    if reader.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(io::Error::other(format!(
            "it is larger than {} MiB",
            limit >> 20
        )));
    }
    Ok(bytes)
}

fn lost(url: &Url, error: &(dyn std::error::Error + 'static)) -> Outage {
    Outage::Connection {
        url: shown(url),
        cause: with_causes(error),
    }
}

fn below(root: &Url, path: &str) -> Url {
    root.join(path).expect("our paths are plain and relative")
}

/// Without a password or a query, either of which may be a secret.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

pub fn client(root: &Url, ca_file: Option<&Path>, redirects: Policy) -> Result<Client, LocalError> {
    let mut builder = Client::builder()
        .tls_backend_preconfigured(tls(ca_file)?)
        .user_agent(concat!("pith-signer/", env!("CARGO_PKG_VERSION")))
        .redirect(redirects)
        .referer(false)
        .connect_timeout(Duration::from_secs(10))
        .timeout(None)
        .no_proxy();
    for proxy in proxy::from_environment(root)? {
        builder = builder.proxy(proxy);
    }
    builder.build().map_err(|error| LocalError::Threads {
        cause: with_causes(&error),
    })
}

/// A redirect must not lead from a channel that is trusted to one that is not.
fn follow(attempt: Attempt) -> Action {
    let stays = attempt
        .previous()
        .iter()
        .all(|earlier| earlier.origin() == attempt.url().origin());
    let is_safe = stays || attempt.url().scheme() == "https";
    if is_safe && attempt.previous().len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}

fn tls(ca_file: Option<&Path>) -> Result<ClientConfig, LocalError> {
    let given = ca_file.map(read_roots).transpose();
    let given = given.map_err(|error| LocalError::Certificates(error.into()))?;
    let mut roots = given.unwrap_or_else(RootCertStore::empty);
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let builder = builder.expect("the default provider has the default versions");
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}
