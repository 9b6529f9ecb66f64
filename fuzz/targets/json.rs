//! The canonical and ordered rewrites and the view, held against each other and against serde_json.
#![no_main]

use pith_signer_core::json::{Builder, Canonical, Json, Ordered, Problem, quoted};
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let theirs = serde_json::from_str::<Value>(text);
    let canonical = match Canonical::parse(text) {
        Ok(canonical) => canonical,
        Err(error) => {
            let stricter = matches!(error.problem, Problem::Duplicate(_) | Problem::Digits);
            assert!(theirs.is_err() || stricter, "refused valid JSON: {error}");
            assert!(error.line <= text.split('\n').count());
            return;
        }
    };
    assert_eq!(
        Canonical::parse(canonical.as_str()).as_ref(),
        Ok(&canonical)
    );
    let ordered = Ordered::parse(text).unwrap();
    assert_eq!(
        Canonical::parse(ordered.root().as_str()).as_ref(),
        Ok(&canonical)
    );
    match theirs {
        Ok(mut value) => {
            value.sort_all_objects();
            agree(canonical.root(), &value);
        }
        Err(error) => {
            let their_limit = ["out of range", "recursion"]
                .iter()
                .any(|why| error.to_string().contains(why));
            assert!(
                their_limit || text.starts_with('\u{feff}'),
                "accepted broken JSON: {error}"
            );
        }
    }
});

fn agree(ours: Json, theirs: &Value) {
    match theirs {
        Value::Object(members) => {
            let object = ours.object().unwrap();
            assert_eq!(object.members().len(), members.len());
            for ((name, value), (their_name, their_value)) in object.members().iter().zip(members) {
                assert_eq!(format!("\"{name}\""), quoted(their_name));
                agree(*value, their_value);
            }
            assert_eq!(Builder::from_object(&object).finish(), ours.as_str());
            assert_eq!(object.digest_without(&[]), ours.digest());
        }
        Value::Array(items) => {
            assert_eq!(ours.items().unwrap().count(), items.len());
            ours.items()
                .unwrap()
                .zip(items)
                .for_each(|(item, their_item)| agree(item, their_item));
        }
        Value::Number(number) => assert_eq!(ours.as_str().parse().ok(), number.as_f64()),
        Value::String(text) => {
            assert_eq!(ours.text().unwrap(), *text);
            assert_eq!(ours.as_str(), theirs.to_string());
        }
        Value::Bool(_) | Value::Null => assert_eq!(ours.as_str(), theirs.to_string()),
    }
}
