//! A stand-in for an OpenTimestamps calendar, with no chain behind it. `scripts/check-anchors` runs
//! one that has.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
};

use pith_signer_core::digest::Digest;

use crate::web_server::{self, Answer};

const PENDING: &[u8] = b"\x00\x83\xdf\xe3\x0d\x2e\xf9\x0c\x8e";
const BITCOIN: &[u8] = b"\x00\x05\x88\x96\x0d\x73\xd7\x19\x01";

pub struct Calendar {
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
struct State {
    /// Each with the height of its block, once it has one.
    commitments: HashMap<Digest, Option<u8>>,
    fixed_answer: Option<Answer>,
}

impl Calendar {
    pub fn start() -> Self {
        Self::naming(None)
    }

    /// One whose replies give another URL than its own.
    pub fn naming(other_url: Option<String>) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let named = Arc::new(other_url.map(OnceLock::from).unwrap_or_default());
        let url = web_server::serve({
            let state = state.clone();
            let named = named.clone();
            move |path, body| state.lock().unwrap().answer(path, body, named.wait())
        });
        named.get_or_init(|| url.clone());
        Self { url, state }
    }

    /// Puts every pending commitment into a block. The height is below 128.
    pub fn mine(&self, height: u8) {
        for block in self.state.lock().unwrap().commitments.values_mut() {
            block.get_or_insert(height);
        }
    }

    /// `None` makes it honest again.
    pub fn answer_all_with(&self, answer: Option<Answer>) {
        self.state.lock().unwrap().fixed_answer = answer;
    }
}

impl State {
    fn answer(&mut self, path: &str, body: &[u8], named: &str) -> Answer {
        if let Some(answer) = &self.fixed_answer {
            return answer.clone();
        }
        let Some(commitment) = path.strip_prefix("/timestamp/") else {
            let nonce: [u8; 16] = rand::random();
            self.commitments
                .insert(Digest::of_parts(&[body, &nonce]), None);
            let length = named.len() as u8;
            let steps = [&[0xf0, 16][..], &nonce, &[0x08]].concat();
            let attestation = [PENDING, &[length + 1, length], named.as_bytes()].concat();
            return (200, [steps, attestation].concat());
        };
        match self.commitments.get(&commitment.parse().unwrap()) {
            Some(&Some(height)) => {
                let steps = [0xf1, 1, height, 0x08, 0x08];
                (200, [&steps, BITCOIN, &[1, height]].concat())
            }
            _ => (404, b"Pending confirmation".into()),
        }
    }
}
