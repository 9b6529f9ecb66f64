//! Reads a site's lists of cosigned checkpoints or of stamps. Nothing in them is checked here.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use pith_signer_core::voucher::{Page, Voucher};

use crate::{
    error::{Error, Misbehaviour},
    site::Site,
    web::Fetched,
};

/// A few documents each get the page that starts at their entry. In bulk, whole pages cost less.
const MAX_DIRECT_FETCHES: usize = 8;
/// What is listed grows, so finding nothing in an older copy says little.
const READ_AGAIN_AFTER: Duration = Duration::from_secs(1);

pub struct Lists<V> {
    site: Site,
    /// No page that starts past this is read, so a site cannot lead a reader on for ever.
    log_size: u64,
    recent: Option<(Vec<V>, Instant)>,
    /// By the size that each comes after.
    settled: BTreeMap<u64, Vec<V>>,
    direct_fetches: usize,
}

impl Site {
    /// `None` if the site has no such page.
    pub(crate) fn page<V: Voucher>(&self, page: Page) -> Result<Option<Vec<V>>, Error> {
        let path = format!("{}/{page}", V::FOLDER);
        let Fetched::Body(body) = self.fetch(&path)? else {
            return Ok(None);
        };
        let vouchers = page.read(&self.decode(&path, &body)?);
        let location = self.locate(&path);
        Ok(Some(vouchers.map_err(|cause| Misbehaviour::Malformed {
            location,
            cause,
        })?))
    }
}

impl<V: Voucher> Lists<V> {
    pub fn new(site: &Site, log_size: u64) -> Self {
        Self {
            site: site.clone(),
            log_size,
            recent: None,
            settled: BTreeMap::new(),
            direct_fetches: 0,
        }
    }

    /// The smallest that is above `size` and is `wanted`.
    pub fn first(&mut self, size: u64, wanted: impl Fn(&V) -> bool) -> Result<Option<V>, Error> {
        let is_old = |(_, read_at): &(_, Instant)| read_at.elapsed() > READ_AGAIN_AFTER;
        let may_have_grown = self.site.is_web() && self.recent.as_ref().is_some_and(is_old);
        let found = self.look_for(size, &wanted)?;
        if found.is_some() || !may_have_grown {
            return Ok(found);
        }
        self.recent = None;
        self.settled
            .retain(|start, page| Page::After(*start).next(page).is_some());
        self.look_for(size, &wanted)
    }

    fn look_for(&mut self, size: u64, wanted: &impl Fn(&V) -> bool) -> Result<Option<V>, Error> {
        // A site's log may have grown since it was opened, and a folder's has not.
        let reach = if self.site.is_web() {
            u64::MAX
        } else {
            self.log_size
        };
        let first_in = |vouchers: &[V]| {
            let above = vouchers.partition_point(|voucher| voucher.head().size <= size);
            let candidates = vouchers[above..].iter();
            let mut candidates = candidates.take_while(|voucher| voucher.head().size <= reach);
            candidates.find(|voucher| wanted(voucher)).cloned()
        };
        let recent = first_in(self.recent()?);
        let mut settled = None;
        self.walk_settled(size, |page| {
            settled = first_in(page);
            settled.is_none()
        })?;
        let both = settled.into_iter().chain(recent);
        Ok(both.min_by_key(|voucher| voucher.head().size))
    }

    pub fn recent(&mut self) -> Result<&[V], Error> {
        let recent = match self.recent.take() {
            Some(recent) => recent,
            None => {
                let page = self.site.page(Page::Recent)?;
                (page.unwrap_or_default(), Instant::now())
            }
        };
        Ok(&self.recent.insert(recent).0)
    }

    /// Every settled one that is above `size`, and within the log.
    pub fn settled(&mut self, size: u64) -> Result<Vec<V>, Error> {
        let sizes = size + 1..=self.log_size;
        let is_wanted = |voucher: &&V| sizes.contains(&voucher.head().size);
        let mut found = Vec::new();
        self.walk_settled(size, |page| {
            found.extend(page.iter().filter(is_wanted).cloned());
            true
        })?;
        Ok(found)
    }

    /// Visits pages until `goes_on` says no. The first may start before `size`.
    fn walk_settled(
        &mut self,
        size: u64,
        mut goes_on: impl FnMut(&[V]) -> bool,
    ) -> Result<(), Error> {
        let mut start = self.start_for(size)?;
        loop {
            if !self.settled.contains_key(&start) {
                let page = self.site.page(Page::After(start))?;
                self.settled.insert(start, page.unwrap_or_default());
            }
            let page = &self.settled[&start];
            match (goes_on(page), Page::After(start).next(page)) {
                (true, Some(Page::After(next))) if next < self.log_size => start = next,
                _ => return Ok(()),
            }
        }
    }

    /// A daemon has a page after any size. A mirror's are found by walking from the first.
    fn start_for(&mut self, size: u64) -> Result<u64, Error> {
        let held = self.settled.range(..=size).next_back();
        let reaches = |(start, page): (&u64, &Vec<V>)| match Page::After(*start).next(page) {
            Some(Page::After(next)) => next > size,
            _ => true,
        };
        let nearest = held.map_or(0, |(start, _)| *start);
        if size == 0 || held.is_some_and(reaches) || self.direct_fetches >= MAX_DIRECT_FETCHES {
            return Ok(nearest);
        }
        self.direct_fetches += 1;
        let Some(page) = self.site.page(Page::After(size))? else {
            self.direct_fetches = MAX_DIRECT_FETCHES;
            return Ok(nearest);
        };
        self.settled.insert(size, page);
        Ok(size)
    }
}
