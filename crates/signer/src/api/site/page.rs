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
    /// Of the digest that was asked for.
    retractions: Vec<(&'a Group, &'a Key)>,
}

enum Lookup<'a> {
    NotAsked,
    NotADigest(String),
    NotLogged,
    Found(Box<Proof>, &'a Key),
    /// Every signature on it is retracted.
    Retracted,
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
    let retractions = digest
        .iter()
        .flat_map(|digest| retractions_of(*digest, history));
    let retractions = retractions.collect();
    let lookup = match digest {
        Ok(_) => Lookup::of(public, proof, history).await?,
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
        retractions,
    };
    Ok(page.to_string())
}

fn retractions_of(digest: Digest, history: &History) -> impl Iterator<Item = (&Group, &Key)> {
    history.keys().iter().filter_map(move |key| {
        let group = history
            .retractions()
            .group_of((key.fingerprint(), digest))?;
        Some((group, key))
    })
}

impl<'a> Lookup<'a> {
    /// The earliest entry for the digest that is not retracted, given the earliest of all.
    async fn of(
        public: &Public,
        earliest: Option<Proof>,
        history: &'a History,
    ) -> Result<Self, Refusal> {
        let Some(proof) = earliest else {
            return Ok(Self::NotLogged);
        };
        let digest = proof.entry.digest;
        let stands = |key: &&Key| {
            let pair = (key.fingerprint(), digest);
            history.retractions().group_of(pair).is_none()
        };
        let signer = history.keys().by_fingerprint(proof.entry.key);
        if let Some(key) = signer.filter(stands) {
            return Ok(Self::Found(proof.into(), key));
        }
        for key in history.keys().iter().filter(stands) {
            if let (_, Some(proof)) = public.look_up(digest, Some(key.id.to_string())).await? {
                return Ok(Self::Found(proof.into(), key));
            }
        }
        Ok(Self::Retracted)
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
