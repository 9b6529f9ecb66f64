//! Keys in a PKCS#11 token, which are made there and never leave it. The store has only their labels.

mod device;

use std::{
    sync::{Arc, mpsc},
    thread,
};

use device::Device;
use futures_util::future::BoxFuture;
use pith_signer_core::public_key::{PublicKey, Signature};
use pith_signer_files::FileError;
use pith_signer_secrets::random;
use tokio::sync::oneshot;

use super::{
    backend::{Backend, SigningKey, form},
    error::Result,
};
use crate::{settings, store::StoredKey};

#[derive(Clone)]
pub struct Token {
    device: Arc<Device>,
    /// A module's calls block, so signing has a thread of its own.
    batches: mpsc::Sender<Batch>,
}

struct TokenKey {
    token: Token,
    label: Vec<u8>,
    public: PublicKey,
}

struct Batch {
    label: Vec<u8>,
    public: PublicKey,
    messages: Vec<Vec<u8>>,
    reply: oneshot::Sender<Result<Vec<Signature>>>,
}

impl Token {
    /// Connects when it is first used.
    pub fn new(settings: &settings::Pkcs11) -> Result<Self, FileError> {
        let device = Arc::new(Device::new(settings)?);
        let (batches, queue) = mpsc::channel();
        let signer = device.clone();
        thread::Builder::new()
            .name("pkcs11".into())
            .spawn(move || sign_batches(&signer, queue))
            .expect("a thread can be started");
        Ok(Self { device, batches })
    }
}

fn sign_batches(device: &Device, queue: mpsc::Receiver<Batch>) {
    for batch in queue.iter().filter(|batch| !batch.reply.is_closed()) {
        let sign = |message: &Vec<u8>| device.sign(&batch.label, batch.public, message);
        let signatures = batch.messages.iter().map(sign).collect();
        let _ = batch.reply.send(signatures);
    }
}

/// What follows the form byte.
fn label(key: &StoredKey) -> &[u8] {
    key.wrapped.get(1..).unwrap_or_default()
}

impl Backend for Token {
    fn generate(&self) -> Result<StoredKey> {
        let label = format!("pith-signer-{:.24}", *random::hex());
        Ok(StoredKey {
            public: self.device.generate(label.as_bytes())?,
            wrapped: [&[form::IN_TOKEN], label.as_bytes()].concat(),
        })
    }

    fn open(&self, key: &StoredKey) -> Result<Arc<dyn SigningKey>> {
        Ok(Arc::new(TokenKey {
            token: self.clone(),
            label: label(key).into(),
            public: key.public,
        }))
    }

    fn destroy(&self, key: &StoredKey) -> Result<()> {
        self.device.destroy(label(key), key.public)
    }
}

impl SigningKey for TokenKey {
    fn sign_batch(&self, messages: Vec<Vec<u8>>) -> BoxFuture<'_, Result<Vec<Signature>>> {
        const RUNNING: &str = "the token's thread runs for as long as any of its keys is open";
        let (reply, answer) = oneshot::channel();
        let batch = Batch {
            label: self.label.clone(),
            public: self.public,
            messages,
            reply,
        };
        self.token.batches.send(batch).expect(RUNNING);
        Box::pin(async { answer.await.expect(RUNNING) })
    }

    fn check(&self) -> Result<()> {
        self.token.device.check(&self.label, self.public)
    }
}
