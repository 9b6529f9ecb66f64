//! The key document as auditors use it: cached, saved, pinned and exported.

use data_encoding::HEXLOWER;
use pith_signer_harness::Reply;
use pith_signer_secrets::key_import;

use crate::registry::{IMPORT, KEY_ID, Registry, held_key, text, with_seed};

#[test]
fn after_three_rollovers_the_first_and_the_last_fingerprint_cover_every_key() {
    let registry = Registry::trial();
    let first = registry.status();
    for number in 0..4 {
        if number > 0 {
            registry.rotate_now();
        }
        registry.sign_records([number], &format!("{number}.json"));
    }
    registry.save_keys("keys.json");
    let last = registry.status();
    let Registry { daemon, sandbox } = registry;
    daemon.stop();
    for pin in [
        &first["active_fingerprint"],
        &last["active_fingerprint"],
        &first["pin"],
        &last["pin"],
    ] {
        let line = format!(
            "signerctl verify 0.json 1.json 2.json 3.json --keys keys.json --json --trust {}",
            text(pin)
        );
        let mut keys = sandbox.run(&line).ok().json_lines();
        keys.dedup_by_key(|report| report["signatures"][0]["key_id"].clone());
        assert_eq!(keys.len(), 4);
    }
}

#[test]
fn a_pin_that_never_became_active_trusts_nothing() {
    let registry = Registry::trial();
    registry.sign_records([1], "signed.json");
    let pending = registry.ctl("key rotate --in 1h --yes --json").ok().json();
    for (pin, why) in [
        (text(&pending["next_fingerprint"]), "only ever scheduled"),
        (&"ab".repeat(16), "not in these keys"),
    ] {
        for command in [
            "verify signed.json --keys SITE",
            "log audit SITE",
            "key fetch SITE --out keys.json",
        ] {
            registry
                .ctl(&format!("{command} --trust {pin}"))
                .exits(3)
                .says(why);
        }
    }
    assert!(!registry.path("keys.json").exists());
}

#[test]
fn a_fingerprint_is_taken_in_every_form() {
    let registry = Registry::imported();
    let public = held_key().public();
    registry.sign_records([1], "signed.json");
    let with_colons = |form: &str| form.as_bytes().chunks(2).collect::<Vec<_>>().join(&b':');
    for plain in [
        public.fingerprint().to_string(),
        public.base32_fingerprint(),
    ] {
        let colons = String::from_utf8(with_colons(&plain)).unwrap();
        for form in [
            plain.to_lowercase(),
            plain.to_uppercase(),
            colons.to_lowercase(),
            colons.to_uppercase(),
        ] {
            registry
                .ctl(&format!("verify signed.json --keys SITE --trust {form}"))
                .ok();
            assert_eq!(
                registry.ctl(&format!("key export {form}")).ok().stdout,
                public.pem().unwrap()
            );
            let init = format!(
                "signerd init --origin a.example --no-recovery {IMPORT} --expect-fingerprint {form}"
            );
            with_seed().run(&init).ok();
        }
    }
    registry
        .ctl(&format!(
            "verify signed.json --keys SITE --trust {}",
            HEXLOWER.encode(&[1; 15])
        ))
        .exits(2);
}

#[test]
fn fetch_follows_the_history_and_refuses_an_older_forked_or_foreign_one() {
    let (registry, twin) = Registry::trial().split();
    let stranger = Registry::trial();
    let fetch =
        |from: &Registry| registry.ctl(&format!("key fetch {} --out keys.json", from.daemon.url));
    fetch(&registry).ok().says("taken on trust");
    fetch(&registry).ok().says("no change");
    let pin = registry.rotate_now()["pin"].take();
    fetch(&registry)
        .ok()
        .says("saved keys.json")
        .says(text(&pin));

    let saved = registry.read("keys.json");
    fetch(&twin).exits(3).says("stale, or it is a rollback");
    twin.rotate_now();
    fetch(&twin).exits(1).says("it is a fork");
    fetch(&stranger).exits(1).says("another registry's");
    assert_eq!(registry.read("keys.json"), saved);
}

#[test]
fn a_key_slipped_into_a_saved_document_is_refused() {
    let registry = Registry::trial();
    let other = Registry::imported();
    registry.write(
        "signed.json",
        other.sign_records([1], "signed.json")[0].to_string(),
    );
    let mut document = registry.key_document();
    document["keys"]
        .as_array_mut()
        .unwrap()
        .push(other.key_document()["keys"][0].take());
    registry.write("keys.json", document.to_string());
    registry
        .ctl("verify signed.json --keys keys.json")
        .exits(1)
        .says("disagrees with the signed history");
}

#[test]
fn keys_are_listed_and_exported_with_or_without_the_daemon() {
    let registry = Registry::imported();
    registry.rotate_now();
    registry.save_keys("keys.json");
    for keys in ["", "--keys keys.json", "--keys SITE"] {
        let listed = registry
            .ctl(&format!("key list {keys}"))
            .ok()
            .says(&format!("{KEY_ID}  retired"));
        assert_eq!(listed.stdout.lines().count(), 3);
        for format in ["pem", "jwk"] {
            let exported = registry
                .ctl(&format!("key export {KEY_ID} --format {format} {keys}"))
                .ok()
                .stdout;
            assert_eq!(
                key_import::public_key(exported.as_bytes()),
                Ok(held_key().public())
            );
        }
    }
    registry
        .ctl("key export pith-v9-2026-05")
        .exits(1)
        .says("there is no key");
}

#[tokio::test]
async fn the_document_is_cached_for_five_minutes_and_never_past_rotates_at() {
    let registry = Registry::live();
    let url = format!("{}/pith-signing-key.json", registry.daemon.url);
    let first = Reply::fetch(&url, &[]).unwrap();
    assert_eq!(first.header("cache-control"), "public, max-age=300");
    assert_eq!(first.header("content-type"), "application/json");
    assert_eq!(first.header("access-control-allow-origin"), "*");
    assert_eq!(
        registry.daemon.client().key_document().await.unwrap(),
        first.text()
    );

    let revalidate = || Reply::fetch(&url, &[("if-none-match", first.header("etag"))]).unwrap();
    registry.sign_records([1], "signed.json");
    assert_eq!(revalidate().status, 304);
    registry.ctl("key rotate --in 200s --force --yes").ok();
    let changed = revalidate();
    let max_age: u32 = changed
        .header("cache-control")
        .rsplit('=')
        .next()
        .unwrap()
        .parse()
        .unwrap();
    assert!(
        changed.status == 200 && (1..200).contains(&max_age),
        "{} {max_age}",
        changed.status
    );
}
