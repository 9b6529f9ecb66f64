//! Runs the cases in `conformance/` through the supported API. `CONFORMANCE_ONLY` picks those whose
//! names start with it.

mod answers;
mod case;

use std::env;

use serde_json::Value;

use crate::case::Case;

#[test]
fn every_case_gets_the_answer_that_its_rule_gives() {
    let cases = Case::all(&env::var("CONFORMANCE_ONLY").unwrap_or_default());
    assert!(!cases.is_empty(), "there are no such cases");

    let failures: Vec<_> = cases.iter().filter_map(failure).collect();
    assert!(
        failures.is_empty(),
        "{} of {} cases failed:\n{}",
        failures.len(),
        cases.len(),
        failures.join("\n")
    );
}

fn failure(case: &Case) -> Option<String> {
    let expected = comparable(case.expected().clone());
    let mut answers = case.in_both_orders().into_iter().map(answers::answer);
    let wrong = answers.find(|answer| comparable(answer.clone()) != expected)?;
    Some(format!(
        "wrong answer to {}: expected {expected}, and got {wrong}",
        case.name()
    ))
}

/// Signatures may be reported in any order.
fn comparable(mut answer: Value) -> Value {
    if let Some(Value::Array(logged)) = answer.get_mut("logged") {
        logged.sort_by_key(Value::to_string);
    }
    answer
}
