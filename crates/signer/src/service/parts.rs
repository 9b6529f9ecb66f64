//! Puts the service together over a ledger.

use std::sync::Arc;

use super::{
    admin::Admin, public::Public, refusal_log::RefusalLog, signing::Signing, status::Status,
};
use crate::{
    access::Callers,
    ledger::{Ledger, LedgerError, Sequencer, Setup},
    metrics::Metrics,
    precautions::Intent,
    publish::{Outsiders, Reader},
    store::Location,
};

pub struct Service {
    pub signing: Signing,
    pub admin: Admin,
    pub public: Public,
    pub status: Arc<Status>,
    pub refusals: RefusalLog,
}

impl Service {
    pub fn start(
        location: Location,
        setup: Setup,
        metrics: Arc<Metrics>,
        outsiders: Arc<Outsiders>,
        callers: Arc<Callers>,
        intent: Intent,
    ) -> Result<Self, LedgerError> {
        let ledger = Ledger::start(location.open()?, setup.clone())?;
        let head_reader = ledger.head_reader(location.clone());
        let health = ledger.health().clone();
        let reader = Arc::new(Reader::new(location.clone(), ledger.published().clone()));
        outsiders.attach(&reader);
        let status = Status::new(
            &ledger,
            reader.clone(),
            outsiders,
            callers,
            location,
            intent,
        );
        let status = Arc::new(status);
        let sequencer = Arc::new(Sequencer::start(ledger));
        Ok(Self {
            signing: Signing::new(
                sequencer.clone(),
                reader.clone(),
                setup.publication.clone(),
                metrics.clone(),
            ),
            admin: Admin::new(sequencer, reader.clone(), status.clone(), &setup),
            public: Public::new(head_reader, reader, health, &setup),
            status,
            refusals: RefusalLog::new(metrics),
        })
    }
}
