//! More work than the daemon takes.

use pith_signer_client::{Purpose, SignRequest};
use pith_signer_harness::{Daemon, documents, eventually};
use pith_signer_proto::{
    MAX_BATCH_ITEMS, MAX_REQUEST_BYTES, SignBatchRequest, sign_result::Outcome,
    signer_service_client::SignerServiceClient,
};
use tokio::task::JoinHandle;
use tonic::{Code, Request, Status, transport::Endpoint};

use crate::{
    calls::{OK, RUNTIME, Unfinished, outcome, sign, small_record, try_signing},
    registry::{PLAIN, Registry, plain_client, token_caller, token_of},
};

/// As docs/settings.md states it.
const MEMORY_CAP: u64 = 512 << 20;
const LARGEST: usize = MAX_REQUEST_BYTES - 4096;
const GREEDY: [&str; 4] = ["first", "second", "third", "fourth"];

fn start() -> (Registry, Daemon) {
    let callers: String = GREEDY
        .iter()
        .chain(&["modest"])
        .map(|name| token_caller(name, "digest"))
        .collect();
    let registry = Registry::new(&(PLAIN.to_owned() + &callers));
    let daemon = registry.serve();
    (registry, daemon)
}

fn resident_memory(daemon: &Daemon) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", daemon.id())).unwrap();
    let mut words = status
        .split_whitespace()
        .skip_while(|word| *word != "VmRSS:");
    words.nth(1).unwrap().parse::<u64>().unwrap() << 10
}

fn record(text: String) -> SignRequest {
    SignRequest::document(Purpose::Receipt, text)
}

fn long_text(bytes: usize) -> SignRequest {
    record(format!("{{\"text\":\"{}\"}}", "x".repeat(bytes - 16)))
}

fn list_of(item: &str, bytes: usize) -> SignRequest {
    record(format!(
        "{{\"canonical_record\":{{}},\"list\":[{}0]}}",
        format!("{item},").repeat((bytes - 64) / (item.len() + 1))
    ))
}

/// An event with its members out of order, which is the shape that costs most to complete.
fn tiny_members(bytes: usize) -> SignRequest {
    const LETTERS: &[u8] = b"-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz";
    let mut text = b"{".to_vec();
    for number in (0..(bytes - 64) / 9).rev() {
        let letter = |place: usize| LETTERS[(number >> (6 * place)) & 63];
        text.extend([
            b'"',
            letter(3),
            letter(2),
            letter(1),
            letter(0),
            b'"',
            b':',
            b'0',
            b',',
        ]);
    }
    SignRequest::document(
        Purpose::Event,
        String::from_utf8(text).unwrap() + r#""event_type":"note"}"#,
    )
}

/// Sends batches as a caller. Unlike the client library it has no time limits, which a test machine
/// that is overloaded on purpose would trip.
fn sender(
    daemon: &Daemon,
    name: &str,
) -> impl Fn(&[SignRequest]) -> JoinHandle<Result<(), Status>> {
    let endpoint =
        Endpoint::from_shared(format!("http://{}", daemon.grpc.as_ref().unwrap())).unwrap();
    let channel = RUNTIME.block_on(endpoint.connect()).unwrap();
    let bearer = format!("Bearer {}", token_of(name));
    move |batch| {
        let mut client =
            SignerServiceClient::new(channel.clone()).max_decoding_message_size(usize::MAX);
        let mut request = Request::new(SignBatchRequest {
            requests: batch.to_vec(),
        });
        request
            .metadata_mut()
            .insert("authorization", bearer.parse().unwrap());
        RUNTIME.spawn(async move {
            for result in client.sign_batch(request).await?.into_inner().results {
                assert!(
                    matches!(result.outcome, Some(Outcome::Response(_))),
                    "{result:?}"
                );
            }
            Ok(())
        })
    }
}

/// Every greedy caller sends `copies` of the batch at once, while a modest one signs.
fn storm(daemon: &Daemon, batch: &[SignRequest], copies: usize) {
    let greedy = GREEDY.map(|name| sender(daemon, name));
    let modest = sender(daemon, "modest");
    let calls: Vec<_> = (0..copies)
        .flat_map(|_| greedy.each_ref().map(|send| send(batch)))
        .collect();
    let mut refused = 0;
    for call in calls {
        if !call.is_finished() {
            RUNTIME
                .block_on(modest(&[small_record()]))
                .unwrap()
                .unwrap();
        }
        if let Err(status) = RUNTIME.block_on(call).unwrap() {
            assert_eq!(status.code(), Code::ResourceExhausted, "{status:?}");
            refused += 1;
        }
    }
    println!(
        "{refused} of {} refused; peak {} MiB",
        copies * GREEDY.len(),
        daemon.peak_memory() >> 20
    );
    assert!(
        (1..copies * GREEDY.len()).contains(&refused),
        "{refused} were refused"
    );
    assert!(
        daemon.peak_memory() < MEMORY_CAP,
        "{} MiB",
        daemon.peak_memory() >> 20
    );
}

#[test]
fn ten_times_the_calls_that_fit_are_refused_in_bounded_memory() {
    let (_registry, daemon) = start();
    // 64 MiB hold about 40 of these.
    storm(&daemon, &[long_text(3 << 19)], 100);
}

#[test]
fn the_largest_documents_in_any_shape_are_signed_or_refused_in_bounded_memory() {
    let (_registry, daemon) = start();
    let signed = sign(
        &plain_client(&daemon, "modest"),
        record(documents::record(1).to_string()),
    )
    .unwrap();
    storm(&daemon, &[long_text(LARGEST)], 3);
    storm(&daemon, &vec![list_of("1e15", 1 << 20); 8], 2);
    storm(&daemon, &[list_of(&signed.block_json, LARGEST)], 2);
    storm(&daemon, &[tiny_members(LARGEST)], 2);
    eventually("the memory goes back to the system", || {
        resident_memory(&daemon) < MEMORY_CAP / 8
    });
}

#[test]
fn greedy_callers_leave_room_for_a_modest_one() {
    let (_registry, daemon) = start();
    let [first, second, third, _] = GREEDY.map(|name| plain_client(&daemon, name));
    let is_refused = |client| outcome(sign(client, long_text(2 << 20))) == "OVERLOADED";
    let hold = |client| {
        let mut held: Vec<Unfinished> = Vec::new();
        // The probe may overtake a call that is to be held, and have that one refused instead.
        eventually("a caller has used its half", || {
            // Or what the last try still holds would have one of this try's calls refused.
            for call in held.drain(..) {
                call.finish();
            }
            held = [(); 2]
                .map(|()| Unfinished::begin(client, long_text(LARGEST - (512 << 10))))
                .into();
            try_signing(client) == OK && is_refused(client)
        });
        held
    };
    let first_held = hold(&first);
    assert!(!is_refused(&third));
    let second_held = hold(&second);
    assert!(is_refused(&third));
    assert_eq!(try_signing(&third), OK);

    for call in first_held.into_iter().chain(second_held) {
        assert_eq!(call.finish(), OK);
    }
    eventually("the room is given back", || !is_refused(&first));
}

#[test]
fn what_can_never_fit_is_refused_for_good() {
    let (registry, daemon) = start();
    let client = plain_client(&daemon, "modest");
    for batch in [
        vec![long_text(MAX_REQUEST_BYTES + 16)],
        vec![small_record(); MAX_BATCH_ITEMS + 1],
        vec![list_of("1e15", LARGEST)],
    ] {
        assert_eq!(
            outcome(RUNTIME.block_on(client.sign_batch(batch))),
            "TOO_LARGE"
        );
    }
    assert_eq!(
        outcome(sign(&client, list_of("1e15", 5 << 20))),
        "TOO_LARGE"
    );
    assert_eq!(registry.status()["log_size"], 1);
}

#[test]
fn what_looks_like_a_number_inside_a_string_is_not_charged_as_one() {
    let (_registry, daemon) = start();
    let client = plain_client(&daemon, "modest");
    let text = record(format!("{{\"text\":\"\\\"{}\"}}", "1e5 ".repeat(2 << 20)));
    assert_eq!(outcome(sign(&client, text)), OK);

    // An open quote elsewhere in the request hides no number.
    let batch = vec![
        SignRequest::digest([b'"'; 32]),
        record("\"".into()),
        list_of("1e15", 10 << 20),
    ];
    let refused = RUNTIME.block_on(client.sign_batch(batch));
    assert_eq!(outcome(refused), "TOO_LARGE");
}
