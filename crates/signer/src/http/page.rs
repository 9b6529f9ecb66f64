//! The page for people. It has no script and no outside asset, and the template escapes every value.

use std::sync::LazyLock;

use askama::Template;
use data_encoding::BASE64;
use pith_signer_core::{
    digest::Digest,
    history::{History, Key},
    log::{Head, Proof},
    text::printable,
    time::{Time, describe},
};

use super::timeline::Axis;
use crate::{
    authority::Authority,
    refusal::{Reason, Refusal},
};

const STYLE: &str = include_str!("../../templates/page.css");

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
}

pub fn security_policy() -> &'static str {
    static POLICY: LazyLock<String> = LazyLock::new(|| {
        let style = BASE64.encode(&Digest::of(STYLE).0);
        format!(
            "default-src 'none'; style-src 'sha256-{style}'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
        )
    });
    &POLICY
}

/// It blocks.
pub fn render(authority: &Authority, query: &str) -> Result<String, Refusal> {
    let (snapshot, now) = (authority.board.snapshot(), authority.clock.wall());
    let history = &*snapshot.epoch.history;
    let lookup = match query.parse() {
        _ if query.trim().is_empty() => Lookup::NotAsked,
        Err(error) => Lookup::NotADigest(format!("{error}")),
        Ok(digest) => match authority.reader.proof(&snapshot, digest, None)? {
            Some(proof) => history
                .keys()
                .by_fingerprint(proof.entry.key)
                .map_or(Lookup::NotLogged, |key| Lookup::Found(proof.into(), key)),
            None => Lookup::NotLogged,
        },
    };
    let page = Page {
        history,
        active: history.active(),
        head: snapshot.head,
        checkpoint: snapshot.epoch.checkpoint(snapshot.head)?.to_string(),
        site: &authority.publication.site,
        now,
        axis: Axis::new(history, now),
        query: printable(query.trim()),
        lookup,
    };
    page.render()
        .map_err(|error| Reason::StoreUnavailable.because(error))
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
