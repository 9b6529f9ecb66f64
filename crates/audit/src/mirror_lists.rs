//! Keeps a site's cosigned checkpoints, stamps and freshness note in a mirror. What a mirror has settled, no site
//! can take back.

use std::{collections::BTreeMap, fs, path::Path};

use pith_signer_core::{
    anchor::Stamp,
    freshness::{FRESHNESS_PATH, Freshness},
    history::CheckpointSigner,
    log::{Checkpoint, Head, decimal},
    voucher::{Page, Voucher, write_page},
};

use crate::{
    error::Error,
    evidence::{write_if_changed, write_public},
    lists::Lists,
    other_view,
    published::Published,
    site::{Site, WITNESSED_PATH},
};

/// One list of a mirror, as far as it can still change.
struct Kept<'a, V> {
    mirror: &'a Path,
    /// The size that its last page comes after.
    start: u64,
    last_page: Vec<V>,
    recent: Vec<V>,
}

/// Call it once the mirror has `published`. A list that cannot be fetched or read says nothing of
/// the log, so those errors are returned beside success.
pub fn update(
    mirror: &Path,
    site: &Site,
    published: &Published,
    is_witnessed: bool,
) -> Result<Vec<Error>, Error> {
    let own = Site::in_folder(mirror);
    let size = published.head().size;
    let mut tiles = own.reader(size);
    let mut has_head =
        |head: Head| -> Result<bool, Error> { Ok(tiles.tree(head.size)?.head() == head) };
    let mut skipped = Vec::new();

    let notes = [&own, site].map(|source| source.freshness()?.parse().ok());
    if let Some(note) = Freshness::newest(notes.into_iter().flatten(), published.history()) {
        write_if_changed(&mirror.join(FRESHNESS_PATH), &note.to_string())?;
    }

    let mut checkpoints = Kept::<Checkpoint>::read(mirror)?;
    let taken = checkpoints.take(site, size, |checkpoint| {
        let signer = published.history().checkpoint_signer(checkpoint);
        let is_of_this_log = has_head(checkpoint.head())?;
        if signer == CheckpointSigner::KeyInForce && !is_of_this_log {
            let both = [published.checkpoint(), checkpoint];
            other_view::check(&own, published.key_document(), both, Some(mirror))?;
        }
        Ok(signer.is_log_key() && is_of_this_log)
    });
    set_aside(taken, &mut skipped)?;
    let audited = is_witnessed.then_some(published.checkpoint());
    if let Some(newest) = audited.or(checkpoints.largest()) {
        write_if_changed(&mirror.join(WITNESSED_PATH), &newest.to_string())?;
    }

    let taken = Kept::<Stamp>::read(mirror)?.take(site, size, |stamp| has_head(stamp.head()));
    set_aside(taken, &mut skipped)?;
    Ok(skipped)
}

fn set_aside(outcome: Result<(), Error>, skipped: &mut Vec<Error>) -> Result<(), Error> {
    match outcome {
        Err(Error::Misbehaviour(fork)) if fork.is_fork() => Err(fork.into()),
        Err(error @ Error::Local(_)) => Err(error),
        outcome => {
            skipped.extend(outcome.err());
            Ok(())
        }
    }
}

impl<'a, V: Voucher> Kept<'a, V> {
    fn read(mirror: &'a Path) -> Result<Self, Error> {
        let pages = fs::read_dir(mirror.join(V::FOLDER).join("after"));
        let starts = pages.into_iter().flatten().flatten();
        let starts = starts.filter_map(|file| decimal(file.file_name().to_str()?));
        let start = starts.max().unwrap_or(0);
        let own = Site::in_folder(mirror);
        let read = |page| {
            let vouchers = own.page(page).map_err(|cause| cause.in_mirror(mirror))?;
            Ok::<_, Error>(vouchers.unwrap_or_default())
        };
        Ok(Self {
            mirror,
            start,
            last_page: read(Page::After(start))?,
            recent: read(Page::Recent)?,
        })
    }

    fn settled_size(&self) -> u64 {
        let last = self.last_page.last();
        last.map_or(self.start, |voucher| voucher.head().size)
    }

    fn largest(&self) -> Option<&V> {
        let both = self.recent.last().into_iter().chain(self.last_page.last());
        both.max_by_key(|voucher| voucher.head().size)
    }

    /// Takes what the site lists within a log of `size`, if it `belongs` there.
    fn take(
        &mut self,
        site: &Site,
        size: u64,
        mut belongs: impl FnMut(&V) -> Result<bool, Error>,
    ) -> Result<(), Error> {
        let mut lists = Lists::<V>::new(site, size);
        let offered_recent = lists.recent()?.to_vec();
        // On an idle log, a late witness's line is added to the last that is settled.
        let offered_settled = lists.settled(self.settled_size().saturating_sub(1))?;
        let open = self.recent.iter().chain(self.last_page.last());
        let held: BTreeMap<_, _> = open.cloned().map(by_size).collect();
        let mut accept = |offered: Vec<V>| {
            let mut accepted = Vec::new();
            for voucher in offered {
                let own = held.get(&voucher.head().size);
                if voucher.head().size <= size && (own == Some(&voucher) || belongs(&voucher)?) {
                    accepted.push(merged(own, voucher));
                }
            }
            Ok::<_, Error>(accepted)
        };
        let settled = accept(offered_settled)?;
        let offered_recent = accept(offered_recent)?;
        self.settle(settled)?;

        let mut recent = held.clone().split_off(&(self.settled_size() + 1));
        recent.extend(offered_recent.into_iter().map(by_size));
        let surplus = recent.len().saturating_sub(Page::Recent.capacity());
        let recent: Vec<_> = recent.into_values().skip(surplus).collect();
        if recent != self.recent {
            self.write(Page::Recent, &recent)?;
            self.recent = recent;
        }
        Ok(())
    }

    fn settle(&mut self, vouchers: Vec<V>) -> Result<(), Error> {
        let mut vouchers = vouchers.into_iter().peekable();
        let settled_size = self.settled_size();
        if let Some(again) = vouchers.next_if(|first| first.head().size == settled_size)
            && let Some(last) = self.last_page.last_mut().filter(|last| **last != again)
        {
            *last = again;
            self.write(Page::After(self.start), &self.last_page)?;
        }
        while vouchers.peek().is_some() {
            if let Some(Page::After(next)) = Page::After(self.start).next(&self.last_page) {
                self.start = next;
                self.last_page.clear();
            }
            let page = Page::After(self.start);
            let room = page.capacity() - self.last_page.len();
            self.last_page.extend(vouchers.by_ref().take(room));
            self.write(page, &self.last_page)?;
        }
        Ok(())
    }

    fn write(&self, page: Page, vouchers: &[V]) -> Result<(), Error> {
        let path = self.mirror.join(format!("{}/{page}", V::FOLDER));
        write_public(&path, write_page(vouchers).as_bytes())
    }
}

fn by_size<V: Voucher>(voucher: V) -> (u64, V) {
    (voucher.head().size, voucher)
}

fn merged<V: Voucher>(own: Option<&V>, offered: V) -> V {
    let Some(mut own) = own.cloned() else {
        return offered;
    };
    own.merge(offered);
    own
}
