//! The daemon with its keys in a PKCS#11 token.

use std::fs;

use pith_signer_harness::{SoftHsm, eventually};

use crate::registry::{INIT, METRICS, Registry, SETTINGS, files_in};

/// Each half of a pair is a file, and so is the token itself.
fn key_pairs(hsm: &SoftHsm) -> usize {
    files_in(hsm.tokens.clone())
        .iter()
        .filter(|path| path.extension().is_some_and(|end| end == "object"))
        .count()
        / 2
}

fn born_in_a_token() -> (Registry, SoftHsm) {
    let mut registry = Registry::unborn("");
    let hsm = SoftHsm::new(&mut registry.0);
    registry.write(SETTINGS, METRICS.to_owned() + &hsm.settings());
    registry.run(INIT).ok();
    (registry, hsm)
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_rollover_moves_from_sealed_keys_to_a_token_which_destroys_them_when_retired() {
    let mut registry = Registry::new("");
    let hsm = SoftHsm::new(&mut registry.0);
    registry.write(SETTINGS, hsm.settings());
    let daemon = registry.serve();
    let mut signed = vec![registry.sign(0..2).ok()];
    assert_eq!(key_pairs(&hsm), 0);
    for retired in 1..=2 {
        registry.run("signerctl key rotate --now --yes").ok();
        signed.push(registry.sign(0..2).ok());
        eventually("the retired key is destroyed", || {
            daemon.log().matches("destroyed a spent").count() == retired
        });
        assert_eq!(key_pairs(&hsm), 1);
    }
    for signed in &signed {
        registry.verify(signed, &daemon).ok();
    }
    registry.mirror(&daemon, "mirror").ok();
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_token_that_goes_away_and_comes_back_heals() {
    let (registry, hsm) = born_in_a_token();
    assert!(!registry.path("signer-data/seal.key").exists());
    let daemon = registry.serve();
    registry.sign(0..1).ok();

    let plugged = fs::read_dir(&hsm.tokens)
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    fs::rename(&plugged, registry.path("unplugged")).unwrap();
    eventually("it is not ready", || {
        daemon.probe("/readyz").text().contains("KEY_UNAVAILABLE")
    });
    registry.sign(1..2).exits(1).says("KEY_UNAVAILABLE");
    assert_eq!(daemon.get("/pith-signing-key.json").status, 200);

    fs::rename(registry.path("unplugged"), plugged).unwrap();
    eventually("it is ready", || daemon.probe("/readyz").status == 200);
    registry.verify(&registry.sign(2..3).ok(), &daemon).ok();
    assert_eq!(
        registry.mirror(&daemon, "mirror").ok().json()["log_size"],
        3
    );
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_wrong_pin_or_missing_settings_stop_the_start() {
    let (registry, hsm) = born_in_a_token();
    fs::write(&hsm.pin_file, "another-pin").unwrap();
    registry.fails_to_start("signerd serve", "refused the PIN");
    registry.write(SETTINGS, "");
    registry.fails_to_start("signerd serve", "add the [pkcs11] settings");
}
