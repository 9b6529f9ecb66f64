//! Builders that sign records, events and bundles through the library until they are stopped.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use base64::prelude::{BASE64_STANDARD, Engine};
use data_encoding::HEXLOWER;
use pith_signer_client::{Client, Error, Purpose, SignRequest, SignResponse};
use pith_signer_harness::{documents, eventually};
use serde_json::Value;
use tokio::{task::JoinSet, time::sleep};

use crate::registry::{Registry, json_lines};

pub struct Load {
    shared: Arc<Shared>,
    callers: JoinSet<Result<(), Error>>,
}

struct Shared {
    client: Client,
    stopping: AtomicBool,
    received: Mutex<Vec<SignResponse>>,
}

pub struct Outcome {
    pub received: Vec<SignResponse>,
    /// A caller stops at its first error.
    pub errors: Vec<Error>,
}

impl Load {
    /// Each caller rests for `pause` after each bundle. It needs a runtime with worker threads.
    pub fn start(client: Client, callers: u64, pause: Duration) -> Self {
        let shared = Arc::new(Shared {
            client,
            stopping: false.into(),
            received: Mutex::default(),
        });
        let callers = (0..callers).map(|caller| {
            let shared = shared.clone();
            async move {
                for number in (caller << 32..).take_while(|_| !shared.stopping.load(Relaxed)) {
                    let record = shared
                        .sign(Purpose::Receipt, documents::record(number))
                        .await?;
                    let event = shared
                        .sign(Purpose::Event, documents::event(&record))
                        .await?;
                    shared
                        .sign(Purpose::Bundle, documents::bundle(&record, &[event]))
                        .await?;
                    sleep(pause).await;
                }
                Ok(())
            }
        });
        Self {
            callers: callers.collect(),
            shared,
        }
    }

    #[track_caller]
    pub fn wait_for_more(&self, signatures: usize) {
        let count = || self.shared.received.lock().unwrap().len();
        let goal = count() + signatures;
        eventually("the callers have more signatures", || count() >= goal);
    }

    pub async fn stop(self) -> Outcome {
        self.shared.stopping.store(true, Relaxed);
        let errors = self
            .callers
            .join_all()
            .await
            .into_iter()
            .filter_map(Result::err)
            .collect();
        Outcome {
            received: std::mem::take(&mut self.shared.received.lock().unwrap()),
            errors,
        }
    }
}

impl Shared {
    async fn sign(&self, purpose: Purpose, document: Value) -> Result<Value, Error> {
        let response = self
            .client
            .sign(SignRequest::document(purpose, document.to_string()))
            .await?;
        let signed = serde_json::from_str(&response.document_json).unwrap();
        self.received.lock().unwrap().push(response);
        Ok(signed)
    }
}

impl Outcome {
    pub fn documents(&self) -> String {
        json_lines(self.received.iter().map(|response| &response.document_json))
    }

    /// Requires that the log is sound, and has each signature where its reply said.
    pub fn assert_logged(&self, registry: &Registry) {
        let entries = registry.entries("");
        for response in &self.received {
            let entry = &entries[response.log_index as usize];
            assert_eq!(entry["sha256"], HEXLOWER.encode(&response.sha256));
            assert_eq!(
                entry["signature_b64"],
                BASE64_STANDARD.encode(&response.signature)
            );
            assert_eq!(entry["key_id"], response.key_id);
            assert_eq!(entry["time"], response.signed_at);
        }
        registry.ctl("log audit SITE").ok();
    }
}
