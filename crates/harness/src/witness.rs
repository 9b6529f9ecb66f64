//! A stand-in for a stock witness of one log, which can be told to misbehave. It checks consistency,
//! and takes any log key. `scripts/check-witnesses` runs a real one.

use std::{
    sync::{Arc, Mutex},
    thread,
    time::{Duration, SystemTime},
};

use pith_signer_core::{
    digest::Digest,
    log::{Head, KeyType, NoteKey},
    time::Time,
    witness::{AddCheckpoint, cosign},
};
use pith_signer_secrets::private_key::PrivateKey;

use crate::web_server::{self, Answer};

pub struct Witness {
    pub key: NoteKey,
    pub url: String,
    state: Arc<Mutex<State>>,
}

#[derive(Clone, Debug, Default)]
pub enum Conduct {
    #[default]
    Honest,
    /// Honest, with a clock that is ahead.
    Ahead(Duration),
    Hanging,
    /// Cosigns with another key than its own.
    Lying,
    Answering(u16, Vec<u8>),
}

#[derive(Default)]
struct State {
    conduct: Conduct,
    head: Option<Head>,
    statuses: Vec<u16>,
}

impl Witness {
    pub fn start(name: &str) -> Self {
        let private = PrivateKey::from_seed(&Digest::of(name).0);
        let key = NoteKey::new(name, KeyType::Witness, private.public()).unwrap();
        let state = Arc::<Mutex<State>>::default();
        let url = web_server::serve({
            let key = key.clone();
            let state = state.clone();
            move |_, body| answer(&state, &key, &private, body)
        });
        Self { key, url, state }
    }

    /// `north`, `south` and `west`.
    pub fn three() -> [Self; 3] {
        ["north", "south", "west"].map(Self::start)
    }

    /// The text of a policy that needs `threshold` of these.
    pub fn policy(threshold: usize, witnesses: &[Self]) -> String {
        let line = |one: &Self| format!("witness {} {} {}\n", one.key.name(), one.key, one.url);
        let lines: String = witnesses.iter().map(line).collect();
        let names: Vec<_> = witnesses.iter().map(|one| one.key.name()).collect();
        let names = names.join(" ");
        format!("{lines}group some {threshold} {names}\nquorum some\n")
    }

    pub fn behave(&self, conduct: Conduct) {
        self.state.lock().unwrap().conduct = conduct;
    }

    /// Of the last checkpoint that it cosigned.
    pub fn size(&self) -> u64 {
        self.state.lock().unwrap().head.map_or(0, |head| head.size)
    }

    /// Of each request that it has checked.
    pub fn statuses(&self) -> Vec<u16> {
        self.state.lock().unwrap().statuses.clone()
    }
}

fn answer(state: &Mutex<State>, key: &NoteKey, private: &PrivateKey, body: &[u8]) -> Answer {
    let request: AddCheckpoint = str::from_utf8(body).unwrap().parse().unwrap();
    let cosigned = |signer: &PrivateKey, ahead| {
        let time = Time::of(SystemTime::now() + ahead);
        let line = cosign(&request.checkpoint, key, time, |text| signer.sign(text));
        (200, format!("{line}\n").into())
    };
    let conduct = state.lock().unwrap().conduct.clone();
    let ahead = match conduct {
        Conduct::Honest => Duration::ZERO,
        Conduct::Ahead(ahead) => ahead,
        Conduct::Lying => return cosigned(&PrivateKey::from_seed(&[1; 32]), Duration::ZERO),
        Conduct::Answering(status, body) => return (status, body),
        Conduct::Hanging => {
            thread::sleep(Duration::from_secs(60));
            return (500, Vec::new());
        }
    };
    let mut state = state.lock().unwrap();
    let old = state.head.unwrap_or(Head::empty());
    let new = request.checkpoint.head();
    let answer = if request.old_size != old.size {
        (409, format!("{}\n", old.size).into())
    } else if !new.extends(old, &request.consistency) {
        (422, Vec::new())
    } else {
        state.head = Some(new);
        cosigned(private, ahead)
    };
    state.statuses.push(answer.0);
    answer
}
