//! One call: admitted before it is decoded, and then answered by the service.

use std::sync::Arc;

use http::{Response, request::Parts};
use hyper::body::Incoming;
use tonic::body::Body;

use super::{
    body,
    items::{self, Item},
    problem::{Problem, response},
    route::{JSON, JSON_LINES, Options, Route},
};
use crate::{
    access::{Admission, Caller, Charge},
    api::arrival::{self, MAX_QUICK_BYTES},
    service::{Issued, Refusal, Service},
};

pub struct Call {
    route: Route,
    items: Vec<Item>,
    /// Where each item was, if they came one a line.
    line_numbers: Vec<usize>,
}

pub async fn admit(
    caller: &Arc<Caller>,
    request: &Parts,
    body: &mut Incoming,
) -> Result<(Call, Charge), Problem> {
    let route = Route::of(request)?;
    let options = Options::of(request)?;
    let mut admission = Admission::begin(caller).map_err(Refusal::from)?;
    let body = arrival::in_time(body::receive(body, &mut admission)).await?;
    let is_quick = body.len() <= MAX_QUICK_BYTES;
    let own_caller = caller.clone();
    let decode = move || Call::decode(route, body, &options, &own_caller, admission);
    Ok(arrival::unpack(caller, is_quick, decode).await?)
}

impl Call {
    fn decode(
        route: Route,
        body: Vec<u8>,
        options: &Options,
        caller: &Caller,
        mut admission: Admission,
    ) -> Result<(Self, Charge), Refusal> {
        let body = items::as_utf8(body, &mut admission)?;
        let count = match route {
            Route::Lines => items::lines(&body).count(),
            Route::Document | Route::Digest => 1,
        };
        admission.count(count)?;
        admission.expect(count * options.length())?;
        // By the line, or a quote that is left open on one would hide the numbers on the next.
        let charge = match route {
            Route::Lines => admission.finish(items::lines(&body).map(|(_, line)| line))?,
            Route::Document | Route::Digest => admission.finish([&body[..]].into_iter())?,
        };
        let (line_numbers, items) = match route {
            Route::Digest => (Vec::new(), vec![items::digest(&body, options)]),
            Route::Document => (Vec::new(), vec![items::document(body, options, caller)]),
            Route::Lines => items::lines(&body)
                .map(|(number, line)| (number, items::document(line.into(), options, caller)))
                .unzip(),
        };
        Ok((
            Self {
                route,
                items,
                line_numbers,
            },
            charge,
        ))
    }

    pub async fn answer(self, service: &Service, caller: &Caller) -> Response<Body> {
        let record = |refusals: &[&Refusal]| {
            service
                .refusals
                .record(&caller.name, self.route.path(), refusals)
        };
        let signed = match service.signing.sign(caller, self.items.into_iter()).await {
            Ok(answers) if self.route == Route::Lines => {
                record(&Vec::from_iter(
                    answers.iter().filter_map(|answer| answer.as_ref().err()),
                ));
                let lines = answers.into_iter().zip(self.line_numbers).map(line);
                return response(JSON_LINES, lines.collect());
            }
            answers => answers.and_then(|mut answers| answers.swap_remove(0)),
        };
        match signed {
            Ok(issued) => response(JSON, text(issued)),
            Err(refusal) => {
                record(&[&refusal]);
                Problem::from(refusal).into_response()
            }
        }
    }
}

fn text(issued: Issued) -> String {
    issued.document.unwrap_or(issued.block) + "\n"
}

fn line((answer, number): (Result<Issued, Refusal>, usize)) -> String {
    answer.map(text).unwrap_or_else(|refusal| {
        let mut problem = Problem::from(refusal).to_json();
        problem["line"] = number.into();
        format!("{problem}\n")
    })
}
