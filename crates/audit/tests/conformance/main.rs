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
    let wrong =
        answers.find(|answer| comparable(as_far_as_asked(answer, &expected)) != expected)?;
    Some(format!(
        "wrong answer to {}: expected {expected}, and got {wrong}",
        case.name()
    ))
}

/// These two members are compared only in the cases that are about them.
fn as_far_as_asked(answer: &Value, expected: &Value) -> Value {
    let mut answer = answer.clone();
    let is_asked =
        |name: &str| !["witnessed", "anchors"].contains(&name) || expected.get(name).is_some();
    answer
        .as_object_mut()
        .unwrap()
        .retain(|name, _| is_asked(name));
    answer
}

/// Signatures and anchors may be reported in any order.
fn comparable(mut answer: Value) -> Value {
    answer.sort_all_objects();
    for list in ["logged", "witnessed", "anchors"] {
        if let Some(Value::Array(items)) = answer.get_mut(list) {
            items.sort_by_key(Value::to_string);
        }
    }
    answer
}
