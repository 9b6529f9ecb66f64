//! The HTTP side of the witness (c2sp.org/tlog-witness). The watching thread gives each answer.

use std::{
    path::{Path, PathBuf},
    sync::mpsc::SyncSender,
    time::{Duration, Instant},
};

use axum::{
    Router,
    extract::{self, DefaultBodyLimit},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use pith_signer_audit::watch::{Answer, WitnessState};
use pith_signer_core::{digest::Digest, log::Checkpoint, witness::AddCheckpoint};
use pith_signer_files as files;
use pith_signer_secrets::witness_key::WitnessKey;
use pith_signer_terminal::{Context, Exit, Result};
use tokio::{sync::oneshot, time::timeout};

const MAX_REQUEST_BYTES: usize = 64 << 10;
/// Less than our own daemon waits, so that it learns why.
const TIME_TO_ANSWER: Duration = Duration::from_millis(4500);

pub struct Asked {
    pub request: AddCheckpoint,
    pub at: Instant,
    pub reply: oneshot::Sender<Answer>,
}

pub fn read_key(path: &Path) -> Result<WitnessKey> {
    WitnessKey::parse(&files::read_secret(path)?).or_exit(Exit::Usage, files::name(path))
}

pub fn routes(watcher: SyncSender<Asked>, state_file: PathBuf) -> Router {
    let add = async move |body: String| add_checkpoint(&watcher, &body).await;
    let show =
        async move |extract::Path(hash): extract::Path<String>| checkpoint(&state_file, &hash);
    Router::new()
        .route("/add-checkpoint", post(add))
        .route("/{origin_hash}/checkpoint", get(show))
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
}

async fn add_checkpoint(watcher: &SyncSender<Asked>, body: &str) -> Response {
    let request = match body.parse() {
        Ok(request) => request,
        Err(cause) => return (StatusCode::BAD_REQUEST, format!("{cause}\n")).into_response(),
    };
    let (reply, answer) = oneshot::channel();
    let at = Instant::now();
    // If the queue is full, `reply` is dropped with the rest.
    drop(watcher.try_send(Asked { request, at, reply }));
    match timeout(TIME_TO_ANSWER, answer).await {
        Ok(Ok(Answer::Cosigned(line))) => format!("{line}\n").into_response(),
        Ok(Ok(Answer::Conflict(size))) => {
            let headers = [(CONTENT_TYPE, "text/x.tlog.size")];
            (StatusCode::CONFLICT, headers, format!("{size}\n")).into_response()
        }
        Ok(Ok(Answer::Refused { status, reason })) => {
            let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
            (status, format!("{reason}\n")).into_response()
        }
        Ok(Err(_)) | Err(_) => {
            let reason = "the witness is still auditing the log\n";
            (StatusCode::SERVICE_UNAVAILABLE, reason).into_response()
        }
    }
}

/// For monitors: the last that it cosigned, under the hash of the log's origin.
fn checkpoint(state_file: &Path, origin_hash: &str) -> Response {
    let is_wanted = |last: &Checkpoint| Digest::of(last.origin()).to_string() == origin_hash;
    match WitnessState::read(state_file).map(|last| last.filter(is_wanted)) {
        Ok(Some(last)) => last.to_string().into_response(),
        Ok(None) => StatusCode::NOT_FOUND.into_response(),
        Err(_) => StatusCode::SERVICE_UNAVAILABLE.into_response(),
    }
}
