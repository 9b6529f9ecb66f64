//! Reading the settings file.

use crate::registry::{PLAIN, Registry, SETTINGS, cert_caller, token_caller};

#[test]
fn a_misspelt_setting_is_an_error_with_its_line() {
    let registry = Registry::new("");
    for (text, line, word) in [
        ("# Rollovers\n\nrotate_evry = \"90d\"\n", 3, "rotate_evry"),
        ("[metrix]\nlisten = \"127.0.0.1:0\"\n", 1, "metrix"),
        (
            "[grpc]\nlisten = \"127.0.0.1:0\"\nclient_ca = \"ca.pem\"\n",
            3,
            "client_ca",
        ),
        ("[limits]\r\n\r\nconection = 9\r\n", 3, "conection"),
        (
            "[[callers]]\nname = \"a\"\nallow = [\"records\"]\n",
            3,
            "records",
        ),
        (
            "[[callers]]\nname = \"a\"\nallow = []\nrates = 5\n",
            4,
            "rates",
        ),
        ("[seal]\nkeyfile = \"k\"\n", 2, "keyfile"),
        ("min_lead = 3600\n", 1, "with a unit"),
    ] {
        registry.write(SETTINGS, text);
        registry
            .run("signerd check")
            .exits(2)
            .says(&format!("signerd.toml, line {line}:"))
            .says(word);
    }
    registry.fails_to_start("signerd serve", "line 1");
}

#[test]
fn settings_that_contradict_each_other_are_refused() {
    let registry = Registry::new("");
    let caller = token_caller("builder", "record");
    for (text, cause) in [
        (caller.clone() + &caller, "same name"),
        (
            caller.clone() + &caller.replace("\"builder\"", "\"twin\""),
            "same name, token",
        ),
        (
            caller.clone() + "cert_name = \"builder.example\"\n",
            "either",
        ),
        (token_caller("local", "record"), "daemon's own"),
        (
            cert_caller("builder", "builder.example", "record"),
            "client_ca_file",
        ),
        (PLAIN.to_owned() + "cert_file = \"a.pem\"\n", "both"),
        (
            "[seal]\nkey_file = \"a\"\npassphrase_file = \"b\"\n".into(),
            "only one",
        ),
        ("[limits]\nin_flight_mib = 1\n".into(), "at least 64"),
        (
            "url = \"registry.example\"\n".into(),
            "root of the public site",
        ),
    ] {
        registry.write(SETTINGS, text);
        registry.run("signerd check").exits(2).says(cause);
    }
}

#[test]
fn a_token_that_is_pasted_into_the_settings_is_not_echoed() {
    let registry = Registry::new("");
    registry
        .run("signerctl token new builder --allow record")
        .ok();
    let token = registry.read("builder.token").trim().to_owned();
    for line in [
        format!("token_sha256 = \"{token}\""),
        format!("token = \"{token}\""),
        format!("token_sha256 = {token}"),
    ] {
        registry.write(
            SETTINGS,
            format!("[[callers]]\nname = \"builder\"\nallow = []\n{line}\n"),
        );
        let run = registry.run("signerd check").exits(2).says("line 4");
        assert!(!run.stderr.contains(&token), "{}", run.stderr);
    }
}

#[test]
fn settings_are_read_as_windows_saves_them() {
    let registry = Registry::new("");
    let text = "\u{feff}notes = \"Zürich\"\r\n[limits]\r\nconnections = 8\r\n";
    let utf16 = |unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    for bytes in [
        text.into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ] {
        registry.write(SETTINGS, bytes);
        assert_eq!(
            registry.serve().get("/pith-signing-key.json").json()["notes"],
            "Zürich"
        );
    }
}

#[test]
fn a_relative_path_is_from_the_settings_files_folder() {
    let registry = Registry::unborn("");
    registry.write("etc/other.toml", "[seal]\nkey_file = \"beside.key\"\n");
    registry
        .run(&format!(
            "{} --config etc/other.toml",
            crate::registry::INIT
        ))
        .ok();
    assert!(
        registry.path("etc/beside.key").exists() && !registry.path("signer-data/seal.key").exists()
    );
    registry.run("signerd check --config etc/other.toml").ok();
    registry
        .run("signerd check --config etc/absent.toml")
        .exits(2)
        .says("absent.toml");
}
