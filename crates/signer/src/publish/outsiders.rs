//! The threads that ask witnesses and calendars. Signing shares nothing with them but the store.

use std::{
    io,
    sync::{Arc, OnceLock, Weak},
    thread,
    time::Duration,
};

use parking_lot::Mutex;

use super::{
    anchoring::{self, AnchorReport, CalendarError, Calendars},
    error::PublishError,
    reader::Reader,
    witnessing::{self, Panel, PanelError, WitnessReport},
};
use crate::settings::Settings;

const LOOK_EVERY: Duration = Duration::from_millis(250);

/// Whom the settings say to ask.
#[derive(Default)]
pub struct Contacts {
    pub panel: Option<Arc<Panel>>,
    pub calendars: Option<Arc<Calendars>>,
}

#[derive(Debug, thiserror::Error)]
pub enum ContactsError {
    #[error(transparent)]
    Witnesses(#[from] PanelError),
    #[error(transparent)]
    Calendars(#[from] CalendarError),
}

/// What they have said, to this replica or another. Each report is `None` while it is turned off.
#[derive(Clone, Default)]
pub struct Heard {
    pub witnesses: Option<WitnessReport>,
    pub anchors: Option<AnchorReport>,
}

pub struct Outsiders {
    contacts: Mutex<Contacts>,
    heard: Mutex<Heard>,
    reader: OnceLock<Weak<Reader>>,
}

impl Contacts {
    pub fn load(settings: &Settings) -> Result<Self, ContactsError> {
        let panel = settings.witnesses.as_ref().map(Panel::load).transpose()?;
        let anchors = settings.anchors.as_ref();
        let anchors = anchors.filter(|anchors| !anchors.calendars.is_empty());
        Ok(Self {
            panel: panel.map(Arc::new),
            calendars: anchors.map(Calendars::load).transpose()?.map(Arc::new),
        })
    }
}

impl Heard {
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        let of_witnesses = self.witnesses.iter().flat_map(|report| &report.warnings);
        let of_anchors = self.anchors.iter().flat_map(|report| &report.warnings);
        of_witnesses.chain(of_anchors).cloned()
    }
}

impl Outsiders {
    /// Nobody is asked until there is a log to ask about.
    pub fn start(contacts: Contacts) -> io::Result<Arc<Self>> {
        let outsiders = Arc::new(Self {
            contacts: contacts.into(),
            heard: Mutex::default(),
            reader: OnceLock::new(),
        });
        outsiders.spawn("witnessing", Self::tend_witnesses)?;
        outsiders.spawn("anchoring", Self::tend_calendars)?;
        Ok(outsiders)
    }

    /// The threads end when the reader is dropped.
    pub fn attach(&self, reader: &Arc<Reader>) {
        self.reader.get_or_init(|| Arc::downgrade(reader));
    }

    pub fn set_contacts(&self, contacts: Contacts) {
        *self.contacts.lock() = contacts;
    }

    pub fn heard(&self) -> Heard {
        self.heard.lock().clone()
    }

    fn spawn(self: &Arc<Self>, name: &str, tend: fn(&Self, &Reader)) -> io::Result<()> {
        let outsiders = self.clone();
        thread::Builder::new().name(name.into()).spawn(move || {
            while let Some(reader) = outsiders.reader.wait().upgrade() {
                tend(&outsiders, &reader);
                drop(reader);
                thread::sleep(LOOK_EVERY);
            }
        })?;
        Ok(())
    }

    fn tend_witnesses(&self, reader: &Reader) {
        let panel = self.contacts.lock().panel.clone();
        let report = panel.map(|panel| {
            witnessing::tend(&panel, reader).unwrap_or_else(|error| WitnessReport {
                has_quorum: false,
                warnings: vec![cannot_ask("witnesses", &error, reader)],
                ..self.heard().witnesses.unwrap_or_default()
            })
        });
        self.hear(|heard| heard.witnesses = report);
    }

    fn tend_calendars(&self, reader: &Reader) {
        let calendars = self.contacts.lock().calendars.clone();
        let report = calendars.map(|calendars| {
            anchoring::tend(&calendars, reader).unwrap_or_else(|error| AnchorReport {
                warnings: vec![cannot_ask("calendars", &error, reader)],
                ..self.heard().anchors.unwrap_or_default()
            })
        });
        self.hear(|heard| heard.anchors = report);
    }

    /// Logs a warning when it comes, and not each time that it is found again.
    fn hear(&self, change: impl FnOnce(&mut Heard)) {
        // Sizes and times in a warning change from round to round.
        let gist = |warning: &str| warning.replace(|c: char| c.is_ascii_digit(), "");
        let mut heard = self.heard.lock();
        let before: Vec<_> = heard.warnings().map(|warning| gist(&warning)).collect();
        change(&mut heard);
        let after: Vec<_> = heard.warnings().collect();
        drop(heard);
        for warning in after
            .iter()
            .filter(|warning| !before.contains(&gist(warning)))
        {
            tracing::warn!("{warning}");
        }
        if after.is_empty() && !before.is_empty() {
            tracing::info!("every witness and calendar answers again");
        }
    }
}

fn cannot_ask(whom: &str, error: &PublishError, reader: &Reader) -> String {
    match reader.with_store(|store| store.has_vouchers()) {
        Ok(false) => format!(
            "the {whom} are not asked, as the store lacks a table; start signerd once under the role that owns the tables"
        ),
        _ => format!("the {whom} are not asked: {error}"),
    }
}
