//! The threads that call one service: those that sign what is queued, and one that watches over the keys.

use std::{
    sync::{
        Arc, Once,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

use super::{
    key::Key,
    link::Link,
    queue::{Call, Queue, Signed},
    service::KeyService,
};

const WATCH_EVERY: Duration = Duration::from_millis(200);
/// A thread that is still in a token's module when the process exits can crash it.
const TIME_TO_END: Duration = Duration::from_secs(2);

/// The fields are dropped in this order, which ends the threads and then waits for them.
pub struct Threads {
    work: Arc<Work>,
    /// Only a daemon signs batches.
    signers: Once,
    _stop_watching: mpsc::Sender<()>,
    pub link: Arc<Link>,
    _ending: Ending,
}

/// With when it began.
type CallUnderWay = (Arc<Call>, Instant);

struct Work {
    queue: Queue,
    /// One for each signing thread.
    calls: Vec<Mutex<Option<CallUnderWay>>>,
    /// When the next call may begin, if the service has a quota.
    next_turn: Mutex<Instant>,
}

struct Ending(Mutex<mpsc::Receiver<()>>);

impl Threads {
    pub fn start(service: Arc<dyn KeyService>) -> Self {
        let (alive, ended) = mpsc::channel();
        let (stop_watching, stop) = mpsc::channel();
        let link = Link::new(service, alive);
        let signers = 0..link.capacity.calls_at_once;
        let work = Work {
            queue: Queue::default(),
            calls: signers.map(|_| Mutex::default()).collect(),
            next_turn: Instant::now().into(),
        };
        let threads = Self {
            work: work.into(),
            signers: Once::new(),
            _stop_watching: stop_watching,
            link: link.into(),
            _ending: Ending(ended.into()),
        };
        threads.spawn("key-watch", move |work, link| work.watch(link, &stop));
        threads
    }

    pub fn enqueue(&self, key: Arc<Key>, messages: Vec<Vec<u8>>) -> Signed {
        self.signers.call_once(|| {
            for number in 0..self.work.calls.len() {
                self.spawn("key-signer", move |work, link| work.sign(link, number));
            }
        });
        self.work.queue.push(key, messages)
    }

    fn spawn(&self, name: &str, run: impl FnOnce(&Work, &Arc<Link>) + Send + 'static) {
        let work = self.work.clone();
        let link = self.link.clone();
        let builder = thread::Builder::new().name(name.into());
        let spawned = builder.spawn(move || run(&work, &link));
        spawned.expect("a thread can be started");
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.work.queue.close();
    }
}

impl Drop for Ending {
    fn drop(&mut self) {
        let _ = self.0.get_mut().recv_timeout(TIME_TO_END);
    }
}

impl Work {
    fn sign(&self, link: &Link, number: usize) {
        while let Some(call) = self.queue.next_call(link.capacity.messages_in_a_call) {
            if let Some(rate) = link.capacity.calls_a_second {
                self.wait_for_turn(Duration::from_secs(1) / rate.get());
            }
            let call = Arc::new(call);
            let key = call.key();
            *self.calls[number].lock() = Some((call.clone(), Instant::now()));
            let allowed = key.refuse_if_failing();
            let outcome = allowed.and_then(|()| link.sign(key, &call.messages()));
            *self.calls[number].lock() = None;
            call.answer(outcome);
        }
    }

    fn wait_for_turn(&self, interval: Duration) {
        let now = Instant::now();
        let mut next_turn = self.next_turn.lock();
        let ours = now.max(*next_turn);
        *next_turn = ours + interval;
        drop(next_turn);
        thread::sleep(ours - now);
    }

    fn watch(&self, link: &Arc<Link>, stop: &mpsc::Receiver<()>) {
        let mut given_up: Vec<Arc<Call>> = Vec::new();
        while stop.recv_timeout(WATCH_EVERY) == Err(RecvTimeoutError::Timeout) {
            let late = self.late_calls(link.capacity.deadline);
            for call in &late {
                if !given_up.iter().any(|other| Arc::ptr_eq(call, other)) {
                    call.answer(Err(link.give_up_on(call.key())));
                }
            }
            given_up = late;
            // A probe has a thread of its own, and could pass though no batch would.
            let all_hang = given_up.len() == self.calls.len();
            for key in link.open_keys() {
                if all_hang {
                    link.give_up_on(&key);
                } else if key.is_due_for_a_probe() {
                    // The outcome is in the key.
                    let _ = link.probe(&key);
                }
            }
        }
    }

    fn late_calls(&self, deadline: Duration) -> Vec<Arc<Call>> {
        let under_way = self.calls.iter().filter_map(|slot| slot.lock().clone());
        let late = under_way.filter(|(_, began)| began.elapsed() > deadline);
        late.map(|(call, _)| call).collect()
    }
}
