//! The page for people. It has no script and no outside asset, and the template escapes every value.

use std::sync::LazyLock;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use pith_signer_core::{
    digest::Digest,
    history::{History, Key},
    log::{Head, Proof},
    retractions::Group,
    text::printable,
    time::{Time, describe},
};

use super::timeline::Axis;
use crate::service::{Public, Refusal};

const STYLE: &str = include_str!("../../../templates/page.css");

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    history: &'a History,
    active: &'a Key,
    head: Head,
    checkpoint: String,
    site: &'a str,
    now: Time,
    axis: Axis,
    query: String,
    lookup: Lookup<'a>,
}

enum Lookup<'a> {
    NotAsked,
    NotADigest(String),
    NotLogged,
    Found(Box<Proof>, &'a Key),
    Retracted(&'a Group, &'a Key),
}

pub fn security_policy() -> &'static str {
    static POLICY: LazyLock<String> = LazyLock::new(|| {
        let style = BASE64_STANDARD.encode(Digest::of(STYLE).0);
        format!(
            "default-src 'none'; style-src 'sha256-{style}'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        )
    });
    &POLICY
}

pub async fn render(public: &Public, query: &str) -> Result<String, Refusal> {
    let digest = query.parse();
    let (snapshot, proof) = match digest {
        Ok(digest) => public.look_up(digest, None).await?,
        Err(_) => (public.latest().await, None),
    };
    let history = snapshot.history();
    let lookup = match digest {
        Ok(_) => Lookup::of(proof, history),
        Err(_) if query.trim().is_empty() => Lookup::NotAsked,
        Err(error) => Lookup::NotADigest(format!("{error}")),
    };
    let now = public.now();
    let page = Page {
        history,
        active: history.active(),
        head: snapshot.head,
        checkpoint: snapshot.checkpoint().await?.to_string(),
        site: public.site(),
        now,
        axis: Axis::new(history, now),
        query: printable(query.trim()),
        lookup,
    };
    Ok(page.to_string())
}

impl<'a> Lookup<'a> {
    fn of(proof: Option<Proof>, history: &'a History) -> Self {
        let Some(proof) = proof else {
            return Self::NotLogged;
        };
        let entry = proof.entry;
        let retraction = history.retractions().group_of((entry.key, entry.digest));
        match (history.keys().by_fingerprint(entry.key), retraction) {
            (Some(key), Some(group)) => Self::Retracted(group, key),
            (Some(key), None) => Self::Found(proof.into(), key),
            (None, _) => Self::NotLogged,
        }
    }
}

impl Page<'_> {
    /// To the second, for reading.
    fn moment(&self, time: &Time) -> String {
        format!("{:.19} UTC", time.to_string().replace('T', " "))
    }

    fn until(&self, time: &Time) -> String {
        describe(time.since(self.now))
    }

    /// Markup is escaped by the template; this is for characters that reorder the text around them.
    fn plain(&self, text: &str) -> String {
        printable(text)
    }
}
