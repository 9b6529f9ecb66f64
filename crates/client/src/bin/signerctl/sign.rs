//! `signerctl sign`. In bulk, a few batches are in flight at once, and are printed in order.

use std::{path::Path, sync::mpsc, thread};

use indicatif::ProgressBar;
use pith_signer_client::{Client, Error, Purpose, ReceiptOptions, SignRequest, SignResponse};
use pith_signer_core::{digest::Digest, document, text::count};
use pith_signer_proto::MAX_REQUEST_BYTES;
use pith_signer_terminal::{self as terminal, Context, Exit, Failure, Result, fail};
use tokio::task::JoinHandle;

use crate::{
    cli::{Connection, Sign},
    daemon::{Daemon, failure},
    document::Document,
    documents::{Documents, raw_digest},
    tally::Tally,
};

pub const BATCHES_IN_FLIGHT: usize = 4;
/// Room for a request's other fields.
pub const MAX_DOCUMENT_BYTES: usize = MAX_REQUEST_BYTES - 1024;

pub type Answers = Result<Vec<Result<SignResponse, Error>>, Error>;

/// A batch that has been sent. A document that could not be sent has its failure.
struct Sent {
    documents: Vec<(Document, Option<Failure>)>,
    answers: JoinHandle<Answers>,
}

/// Prints the answers to batches, and counts them.
struct Printer<'a> {
    daemon: &'a Daemon,
    tally: Tally,
    signed: u64,
}

pub fn run(connection: &Connection, arguments: &Sign) -> Result<Exit> {
    if let Some(digest) = arguments.digest {
        return sign_digest(connection, arguments, digest);
    }
    if let Some(path) = &arguments.raw {
        return sign_digest(connection, arguments, raw_digest(path)?);
    }
    let daemon = Daemon::connect(connection)?;
    let mut printer = Printer {
        daemon: &daemon,
        tally: Tally::new(),
        signed: 0,
    };
    for path in &arguments.files {
        sign_file(path, arguments, &mut printer)?;
    }
    let total = printer.signed + printer.tally.failed;
    if total > 1 {
        terminal::note(format_args!(
            "signed {} of {}",
            printer.signed,
            count(total, "document")
        ));
    }
    Ok(printer.tally.exit)
}

fn sign_digest(connection: &Connection, arguments: &Sign, digest: Digest) -> Result<Exit> {
    let daemon = Daemon::connect(connection)?;
    let request = with_options(SignRequest::digest(digest.0), arguments);
    let signed = daemon.wait(daemon.client.sign(request))?;
    terminal::print(signed.block_json)?;
    Ok(Exit::Done)
}

/// A file that cannot be opened fails alone, as a bad document does.
fn sign_file(path: &Path, arguments: &Sign, printer: &mut Printer) -> Result<()> {
    let mut documents = match Documents::open(path) {
        Ok(documents) => documents,
        Err(failure) => {
            printer.tally.record(&ProgressBar::hidden(), &failure);
            return Ok(());
        }
    };
    let daemon = printer.daemon;
    let progress = documents.progress.clone();
    // The first batch goes alone, so that a daemon that is not there is reported at once.
    if printer.signed == 0
        && let Some(batch) = documents.next_batch()?
    {
        printer.print(send(daemon, &daemon.client, batch, arguments), &progress)?;
    }
    let (sender, receiver) = mpsc::sync_channel(BATCHES_IN_FLIGHT - 1);
    let mut send_all = move || {
        while let Some(batch) = documents.next_batch()? {
            // The printer has stopped, and says why.
            if sender
                .send(send(daemon, &daemon.patient, batch, arguments))
                .is_err()
            {
                break;
            }
        }
        Ok(())
    };
    thread::scope(|scope| {
        let printing = scope.spawn(|| {
            receiver
                .into_iter()
                .try_for_each(|sent| printer.print(sent, &progress))
        });
        let read = send_all();
        drop(send_all);
        printing
            .join()
            .expect("the printer does not panic")
            .and(read)
    })
}

impl Printer<'_> {
    fn print(&mut self, sent: Sent, progress: &ProgressBar) -> Result<()> {
        let answers = self
            .daemon
            .runtime
            .block_on(sent.answers)
            .or_exit(Exit::Refused, "a call was lost")?;
        let mut answers = match answers.map_err(failure) {
            Ok(answers) => answers.into_iter(),
            Err(failure) if self.signed == 0 => return Err(failure),
            Err(failure) => {
                let start = sent.documents[0].0.place();
                return Err(failure.exit.because(format_args!(
                    "{failure}\nNothing from {start} on was printed."
                )));
            }
        };
        let mut lines = String::new();
        for (document, unsent) in sent.documents {
            let answer = match unsent {
                Some(failure) => Err(failure),
                None => placed(
                    &document,
                    answers.next().expect("the client answers every item"),
                ),
            };
            match answer {
                Ok(response) => {
                    lines.extend([&response.document_json, "\n"]);
                    self.signed += 1;
                }
                Err(failure) => self.tally.record(progress, &failure),
            }
        }
        progress.suspend(|| terminal::print_lines(lines))
    }
}

fn send(daemon: &Daemon, client: &Client, batch: Vec<Document>, arguments: &Sign) -> Sent {
    let mut requests = Vec::new();
    let mut documents = Vec::new();
    for document in batch {
        match request(&document) {
            Ok(request) => {
                requests.push(with_options(request, arguments));
                documents.push((document, None));
            }
            Err(failure) => documents.push((document, Some(failure))),
        }
    }
    let answers = daemon
        .runtime
        .spawn(sign_within_limits(client.clone(), requests));
    Sent { documents, answers }
}

/// Sends less at once if a proxy refuses the size, so that only a document that is too large fails.
pub async fn sign_within_limits(client: Client, requests: Vec<SignRequest>) -> Answers {
    let mut answers = Vec::with_capacity(requests.len());
    let mut at_once = requests.len();
    while answers.len() < requests.len() {
        let rest = &requests[answers.len()..];
        let part = &rest[..at_once.min(rest.len())];
        match client.sign_batch(part.to_vec()).await {
            Ok(signed) => answers.extend(signed),
            // A low rate can hold a batch back for longer than the client retries, and that is no failure.
            Err(Error::Refused(refusal)) if refusal.reason == "RATE_LIMITED" => {}
            Err(Error::Refused(refusal)) if refusal.reason == "TOO_LARGE" => match part.len() {
                1 => answers.push(Err(Error::Refused(refusal))),
                length => at_once = length / 2,
            },
            Err(error) => return Err(error),
        }
    }
    Ok(answers)
}

fn request(document: &Document) -> Result<SignRequest> {
    let canonical = document.parse()?;
    let Some(object) = canonical.root().object() else {
        fail!(
            Usage,
            "{}: it is not a JSON object; give documents, or an array of them",
            document.place()
        );
    };
    let purpose = document::Purpose::of(&object).or_exit(Exit::Refused, document.place())?;
    if document.length() > MAX_DOCUMENT_BYTES {
        fail!(
            Refused,
            "{}: the document is larger than the limit of 16 MiB; sign its digest with --digest",
            document.place()
        );
    }
    Ok(document_request(purpose, document.text()?))
}

pub fn document_request(purpose: document::Purpose, text: &str) -> SignRequest {
    let purpose = match purpose {
        document::Purpose::Receipt => Purpose::Receipt,
        document::Purpose::Event => Purpose::Event,
        document::Purpose::Bundle => Purpose::Bundle,
    };
    SignRequest::document(purpose, text)
}

fn with_options(mut request: SignRequest, arguments: &Sign) -> SignRequest {
    request.expected_key_id = arguments.expect_key.clone().unwrap_or_default();
    if let Some(builder_version) = arguments.builder_version.clone()
        && request.purpose() == Purpose::Receipt
    {
        request.receipt = Some(ReceiptOptions {
            builder_version,
            ..ReceiptOptions::default()
        });
    }
    request
}

fn placed(document: &Document, answer: Result<SignResponse, Error>) -> Result<SignResponse> {
    answer.map_err(|error| {
        let failure = failure(error);
        failure
            .exit
            .because(format_args!("{}: {failure}", document.place()))
    })
}
