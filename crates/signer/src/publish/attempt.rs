//! Something that is signed once, when it is first asked for.
//!
//! Anyone can ask, and a remote signature is slow and may be billed. So however readers time their
//! requests or give up on them, they cause one signature, or one try a second while that fails.

use std::time::{Duration, Instant};

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use parking_lot::Mutex;

use crate::custody::CustodyError;

const RETRY_AFTER: Duration = Duration::from_secs(1);

pub type Signing<T> = Shared<BoxFuture<'static, Result<T, CustodyError>>>;

/// The latest try, and when it began. It is kept here, so it outlasts a reader who hangs up.
pub struct Attempt<T>(Mutex<Option<(Signing<T>, Instant)>>);

impl<T: Clone> Attempt<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get<F>(&self, sign: impl FnOnce() -> F) -> Signing<T>
    where
        F: Future<Output = Result<T, CustodyError>> + Send + 'static,
    {
        let mut attempt = self.0.lock();
        attempt.take_if(|(signing, began)| {
            matches!(signing.peek(), Some(Err(_))) && began.elapsed() >= RETRY_AFTER
        });
        let begin = || (sign().boxed().shared(), Instant::now());
        attempt.get_or_insert_with(begin).0.clone()
    }
}
