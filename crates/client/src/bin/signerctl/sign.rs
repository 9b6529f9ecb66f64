//! `signerctl sign`. In bulk, a few batches are in flight at once, and are printed in order.

use std::{sync::mpsc, thread};

use pith_signer_client::{Client, Error, Purpose, ReceiptOptions, SignRequest, SignResponse};
use pith_signer_core::document;
use pith_signer_proto::MAX_REQUEST_BYTES;
use pith_signer_terminal::{self as terminal, Context, Exit, Failure, Result, fail};
use tokio::task::JoinHandle;

use crate::{
    cli::{Connection, Sign},
    daemon::{Daemon, failure},
    documents::{Document, Documents, Tally, raw_digest},
};

const BATCHES_IN_FLIGHT: usize = 4;

type Answers = Result<Vec<Result<SignResponse, Error>>, Error>;

/// A batch that has been sent. A document that could not be sent has its failure.
struct Sent {
    documents: Vec<(Document, Option<Failure>)>,
    answers: JoinHandle<Answers>,
}

pub fn run(connection: &Connection, arguments: &Sign) -> Result<Exit> {
    let Some(path) = &arguments.file else {
        let digest = arguments.digest.map_or_else(
            || raw_digest(&arguments.raw.clone().unwrap_or_default()),
            Ok,
        )?;
        let daemon = Daemon::connect(connection)?;
        let signed = daemon.wait(
            daemon
                .client
                .sign(with_options(SignRequest::digest(digest.0), arguments)),
        )?;
        return terminal::print(signed.block_json).map(|()| Exit::Done);
    };
    let (mut documents, daemon) = (Documents::open(path)?, Daemon::connect(connection)?);
    let (progress, (sender, receiver)) = (
        documents.progress.clone(),
        mpsc::sync_channel(BATCHES_IN_FLIGHT - 1),
    );
    let (mut tally, mut signed) = (Tally::new(), 0);
    let mut print = |sent: Sent| {
        let start = sent.documents[0].0.place();
        let answers = daemon
            .runtime
            .block_on(sent.answers)
            .or_exit(Exit::Refused, "a call was lost")?
            .map_err(failure);
        let unfinished = |failure: Failure| {
            failure.exit.because(format_args!(
                "{failure}\nNothing from {start} on was printed."
            ))
        };
        let mut answers = answers
            .map_err(|failure| {
                if signed > 0 {
                    unfinished(failure)
                } else {
                    failure
                }
            })?
            .into_iter();
        let mut lines = String::new();
        for (document, unsent) in sent.documents {
            match unsent.map_or_else(|| answer(&document, answers.next()), Err) {
                Ok(response) => {
                    lines.extend([&response.document_json, "\n"]);
                    signed += 1;
                }
                Err(failure) => tally.record(&progress, &failure),
            }
        }
        progress.suspend(|| terminal::print_lines(lines))
    };

    // The first batch goes alone, so that a daemon that is not there is reported at once.
    documents.next_batch()?.map_or(Ok(()), |batch| {
        print(send(&daemon, &daemon.client, batch, arguments))
    })?;
    thread::scope(|scope| {
        let printer = scope.spawn(|| receiver.into_iter().try_for_each(&mut print));
        let mut read = || {
            while let Some(batch) = documents.next_batch()?
                && sender
                    .send(send(&daemon, &daemon.patient, batch, arguments))
                    .is_ok()
            {}
            Ok(())
        };
        let read = read();
        drop(sender);
        printer
            .join()
            .expect("the printer does not panic")
            .and(read)
    })?;
    progress.finish_and_clear();
    if signed + tally.failed > 1 {
        terminal::note(format_args!(
            "signed {signed} of {}",
            pith_signer_core::text::count(signed + tally.failed, "document")
        ));
    }
    Ok(tally.exit)
}

fn send(daemon: &Daemon, client: &Client, batch: Vec<Document>, arguments: &Sign) -> Sent {
    let mut requests = Vec::new();
    let documents = batch.into_iter().map(|document| {
        let unsent = request(&document)
            .map(|request| requests.push(with_options(request, arguments)))
            .err();
        (document, unsent)
    });
    let documents = documents.collect();
    Sent {
        documents,
        answers: daemon
            .runtime
            .spawn(sign_at_allowed_rate(client.clone(), requests)),
    }
}

/// A low rate can hold a batch back for longer than the client retries, and that is no failure.
async fn sign_at_allowed_rate(client: Client, requests: Vec<SignRequest>) -> Answers {
    if requests.is_empty() {
        return Ok(Vec::new());
    }
    loop {
        match client.sign_batch(requests.clone()).await {
            Err(Error::Refused(refusal)) if refusal.reason == "RATE_LIMITED" => {}
            answers => return answers,
        }
    }
}

fn request(document: &Document) -> Result<SignRequest> {
    let canonical = document.parse()?;
    let Some(object) = canonical.root().object() else {
        fail!(
            Usage,
            "{}: it is not a JSON object; for many documents, put one object on each line",
            document.place()
        );
    };
    let purpose = match document::Purpose::of(&object).or_exit(Exit::Refused, document.place())? {
        document::Purpose::Receipt => Purpose::Receipt,
        document::Purpose::Event => Purpose::Event,
        document::Purpose::Bundle => Purpose::Bundle,
    };
    // With room for the request's other fields.
    if document.text()?.len() > MAX_REQUEST_BYTES - 1024 {
        fail!(
            Refused,
            "{}: the document is larger than the limit of 16 MiB; sign its digest with --digest",
            document.place()
        );
    }
    Ok(SignRequest::document(purpose, document.text()?))
}

fn with_options(request: SignRequest, arguments: &Sign) -> SignRequest {
    let builder_version = arguments
        .builder_version
        .clone()
        .filter(|_| request.purpose() == Purpose::Receipt);
    SignRequest {
        expected_key_id: arguments.expect_key.clone().unwrap_or_default(),
        receipt: builder_version.map(|builder_version| ReceiptOptions {
            builder_version,
            ..ReceiptOptions::default()
        }),
        ..request
    }
}

fn answer(
    document: &Document,
    answer: Option<Result<SignResponse, Error>>,
) -> Result<SignResponse> {
    let answer = answer.expect("the client answers every item");
    answer.map_err(failure).map_err(|failure| {
        failure
            .exit
            .because(format_args!("{}: {failure}", document.place()))
    })
}
