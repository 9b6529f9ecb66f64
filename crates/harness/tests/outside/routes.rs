//! The public routes, against c2sp.org/tlog-tiles and docs/log-format.md.

use pith_signer_core::{digest::Digest, log::Proof};
use pith_signer_harness::Reply;

use crate::registry::{Registry, digest_at};

const TEXT: &str = "text/plain; charset=utf-8";
const BYTES: &str = "application/octet-stream";
const IMMUTABLE: &str = "public, max-age=31536000, immutable";
const KEYS: &str = "/pith-signing-key.json";

fn registry_of_300() -> Registry {
    let registry = Registry::new();
    registry.fill(1..300);
    registry
}

fn revalidate(registry: &Registry, path: &str, etag: &str) -> Reply {
    Reply::fetch(
        &format!("{}{path}", registry.daemon.url),
        &[("if-none-match", etag)],
    )
    .unwrap()
}

#[test]
fn each_route_has_its_type_caching_etag_and_open_cors() {
    let registry = registry_of_300();
    let proof = format!("/log/proof/{}", digest_at(1));
    for (path, content_type, cache) in [
        (KEYS, "application/json", "public, max-age=300"),
        ("/log/checkpoint", TEXT, "no-cache"),
        (&proof, TEXT, "no-cache"),
        ("/log/tile/0/000", BYTES, IMMUTABLE),
        ("/log/tile/1/000.p/1", BYTES, IMMUTABLE),
        ("/log/tile/entries/000", BYTES, IMMUTABLE),
        ("/log/tile/entries/001.p/44", BYTES, IMMUTABLE),
    ] {
        let reply = registry.daemon.get(path);
        assert_eq!(
            (reply.status, reply.header("content-type")),
            (200, content_type),
            "{path}"
        );
        let etag = reply.header("etag");
        let held = revalidate(&registry, path, &format!("\"other\", W/{etag}"));
        assert_eq!(
            (held.status, held.body.len(), held.header("etag")),
            (304, 0, etag),
            "{path}"
        );
        for reply in [&reply, &held] {
            assert_eq!(reply.header("cache-control"), cache, "{path}");
            assert_eq!(reply.header("access-control-allow-origin"), "*", "{path}");
            assert_eq!(reply.header("access-control-expose-headers"), "*", "{path}");
        }
        assert_eq!(
            revalidate(&registry, path, "\"other\"").body,
            reply.body,
            "{path}"
        );

        let url = format!("{}{path}", registry.daemon.url);
        let preflight = Reply::agent().options(&url).call().unwrap();
        assert_eq!(preflight.status(), 204, "{path}");
        assert_eq!(
            preflight.headers()["access-control-allow-headers"],
            "*",
            "{path}"
        );
        assert_eq!(
            Reply::agent().head(&url).call().unwrap().headers()["etag"],
            etag,
            "{path}"
        );
        assert_eq!(
            Reply::agent().post(&url).send_empty().unwrap().status(),
            405,
            "{path}"
        );
    }
}

#[test]
fn an_etag_changes_exactly_when_its_content_does() {
    let registry = Registry::new();
    let paths = [KEYS, "/log/checkpoint", "/log/tile/0/000.p/1"];
    let held = paths.map(|path| (path, registry.daemon.get(path).header("etag").to_owned()));
    let statuses = || {
        held.each_ref()
            .map(|(path, etag)| revalidate(&registry, path, etag).status)
    };
    registry.fill(1..2);
    assert_eq!(statuses(), [304, 200, 304]);
    registry.change_keys("rotate --in 30d");
    assert_eq!(statuses(), [200, 200, 304]);
}

#[test]
fn the_key_document_is_not_cached_past_a_rollover() {
    let registry = Registry::new();
    registry.change_keys("rotate --in 290s --force");
    let reply = registry.daemon.get(KEYS);
    let max_age: u64 = reply
        .header("cache-control")
        .strip_prefix("public, max-age=")
        .unwrap()
        .parse()
        .unwrap();
    assert!(max_age <= 290, "{max_age}");
}

#[test]
fn an_earlier_partial_tile_is_the_start_of_the_full_one() {
    let registry = registry_of_300();
    for (tile, item) in [("0", 32), ("entries", 124)] {
        let full = registry.daemon.get(&format!("/log/tile/{tile}/000")).body;
        assert_eq!(full.len(), 256 * item);
        for width in [1, 2, 255] {
            assert_eq!(
                registry
                    .daemon
                    .get(&format!("/log/tile/{tile}/000.p/{width}"))
                    .body,
                full[..width * item]
            );
        }
    }
}

#[test]
fn a_tile_that_is_absent_or_misspelt_is_a_404_that_no_cache_keeps() {
    let registry = registry_of_300();
    let absent = "0/001 0/001.p/45 0/002.p/1 1/000 1/000.p/2 2/000.p/1 63/000.p/1 entries/001 entries/001.p/45 \
                  0/x001/000 0/x018/x014/x398/x509/x481/983";
    let misspelt = "0/0 0/0000 0/x000/000 00/000 64/000 -1/000 8/0/000 data/000 0/000/ 0/%30%30%30 0/+00 \
                    0/000.p/0 0/000.p/01 0/000.p/256 0/000.p/ 0/x999/x999/x999/x999/x999/x999/x999/999";
    let tiles = absent
        .split_whitespace()
        .chain(misspelt.split_whitespace())
        .map(|tile| format!("/log/tile/{tile}"));
    for path in tiles.chain(["/log/", "/log/tile/", "/metrics"].map(String::from)) {
        let reply = registry.daemon.get(&path);
        let seen = (
            reply.status,
            reply.header("cache-control"),
            reply.header("access-control-allow-origin"),
        );
        assert_eq!(seen, (404, "no-store", "*"), "{path}");
    }
}

#[test]
fn a_proof_is_of_the_earliest_entry_by_the_key_asked_for() {
    let registry = Registry::new();
    let digest = digest_at(1);
    let sign_again = || {
        registry
            .sandbox
            .run(&format!("signerctl sign --digest {digest}"))
            .ok()
    };
    sign_again();
    sign_again();
    registry.change_keys("rotate --now");
    sign_again();
    let get = |rest: &str| registry.daemon.get(&format!("/log/proof/{rest}"));
    let index = |rest: String| get(&rest).text().parse::<Proof>().unwrap().index;
    assert_eq!(index(digest.to_string()), 1);
    assert_eq!(
        index(format!("sha256:{}", digest.to_string().to_uppercase())),
        1
    );
    for name in ["/key_id", "/fingerprint_sha256_hex"] {
        assert_eq!(
            index(format!("{digest}?key={}", registry.published(name))),
            5
        );
    }

    for rest in [
        Digest::of("never signed").to_string(),
        format!("{digest}?key=other"),
    ] {
        let reply = get(&rest);
        let seen = (
            reply.status,
            reply.header("cache-control"),
            reply.header("pith-signer-not-logged"),
        );
        assert_eq!(seen, (404, "no-store", "true"), "{rest}");
    }
    assert_eq!(get("abc").status, 400);
}
