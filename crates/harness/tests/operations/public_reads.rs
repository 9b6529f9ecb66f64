//! What anonymous readers can and cannot make a daemon do.

use std::fs;

use pith_signer_core::digest::Digest;
use pith_signer_harness::{Daemon, SoftHsm, eventually};

use crate::registry::{INIT, METRICS, Registry, SETTINGS};

/// Has a digest signed. Returns its key's id, and the path of its proof.
fn sign(registry: &Registry, text: &str) -> (String, String) {
    let digest = Digest::of(text);
    let line = format!("signerctl sign --digest {digest}");
    let receipt = registry.run(&line).ok().json();
    let key_id = receipt["key_id"].as_str().unwrap();
    (key_id.into(), format!("/log/proof/{digest}"))
}

fn body(daemon: &Daemon, path: &str) -> Vec<u8> {
    let reply = daemon.get(path);
    assert_eq!(reply.status, 200, "{path}");
    reply.body
}

#[test]
fn every_route_ignores_parameters_that_it_does_not_know() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    let (key_id, proof) = sign(&registry, "text");
    for query in ["fresh=5f3a", "fresh", "fresh=1&fresh=2&=&%ff=%zz"] {
        for path in [
            "/pith-signing-key.json",
            "/log/checkpoint",
            "/log/tile/0/000.p/2",
            "/log/tile/entries/000.p/2",
            &proof,
        ] {
            assert_eq!(
                body(&daemon, &format!("{path}?{query}")),
                body(&daemon, path)
            );
        }
        let by_key = format!("{proof}?key={key_id}&{query}");
        assert_eq!(body(&daemon, &by_key), body(&daemon, &proof));
        let by_another = format!("{proof}?key=another&{query}");
        assert_eq!(daemon.get(&by_another).status, 404);
        let page = daemon.get(&format!("/?digest={}&{query}", Digest::of("text")));
        assert!(page.text().contains(&proof[1..]));
    }
}

/// A token that is unplugged cannot sign, so whatever is still served was not signed again.
#[test]
#[ignore = "needs SoftHSM2"]
fn readers_have_a_token_sign_each_checkpoint_only_once() {
    let mut registry = Registry::unborn("");
    let hsm = SoftHsm::new(&mut registry.0);
    registry.write(SETTINGS, METRICS.to_owned() + &hsm.settings());
    registry.run(INIT).ok();
    let daemon = registry.serve();
    let mut paths = vec!["/log/checkpoint".to_owned()];
    for text in ["by the first key", "by the second key"] {
        let (key_id, proof) = sign(&registry, text);
        let revoke = format!("signerctl key revoke {key_id} --reason leaked --yes");
        registry.run(&revoke).ok();
        paths.push(proof);
    }
    let (_, newest) = sign(&registry, "by the active key");
    paths.push(newest);
    let read_all = || -> Vec<_> { paths.iter().map(|path| body(&daemon, path)).collect() };
    let first = read_all();

    let token = fs::read_dir(&hsm.tokens).unwrap().next().unwrap();
    fs::rename(token.unwrap().path(), registry.path("unplugged")).unwrap();
    eventually("the token is missed", || {
        daemon.probe("/readyz").text().contains("KEY_UNAVAILABLE")
    });
    for _ in 0..3 {
        assert_eq!(read_all(), first);
        body(&daemon, "/");
    }
}

#[test]
fn a_restored_store_gives_the_proofs_that_it_holds_and_calls_nothing_unknown() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    let (_, proof) = sign(&registry, "kept");
    registry.run("signerd backup backup").ok();
    let before = body(&daemon, &proof);
    daemon.stop();
    registry.lose_data_folder();
    registry.run("signerd restore backup").ok();

    let daemon = registry.serve();
    assert_eq!(body(&daemon, &proof), before);
    let unknown = format!("/log/proof/{}", Digest::of("perhaps lost"));
    assert_eq!(daemon.get(&unknown).status, 503);
}
