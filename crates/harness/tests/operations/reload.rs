//! SIGHUP.

use std::fs;

use pith_signer_harness::eventually;

use crate::{
    calls::{OK, UNREACHABLE, Unfinished, connect, small_record, try_signing},
    registry::{
        METRICS, PLAIN, Registry, SETTINGS, TLS, plain_client, reload, token_caller, token_of,
    },
};

#[test]
fn callers_change_at_once_on_connections_that_are_open() {
    let before = token_caller("removed", "record") + &token_caller("demoted", "record");
    let registry = Registry::new(&[PLAIN, &before].concat());
    let daemon = registry.serve();
    let clients = ["removed", "demoted", "added"].map(|name| plain_client(&daemon, name));
    let begun = Unfinished::begin(&clients[0], small_record());
    assert_eq!(
        clients.each_ref().map(try_signing),
        [OK, OK, "UNAUTHENTICATED"]
    );

    registry.write(
        SETTINGS,
        [
            PLAIN,
            &token_caller("demoted", "event"),
            &token_caller("added", "record"),
        ]
        .concat(),
    );
    reload(&daemon, "reloaded");
    assert_ne!(
        begun.finish(),
        OK,
        "a call that was begun before is not finished"
    );
    assert_ne!(try_signing(&clients[0]), OK);
    assert_eq!(
        [&clients[1], &clients[2]].map(try_signing),
        ["PERMISSION_DENIED", OK]
    );
}

#[test]
fn a_replaced_token_gives_up_its_callers_connections() {
    let settings = [
        "[limits]\nconnections = 4\n",
        PLAIN,
        &token_caller("builder", "record"),
    ]
    .concat();
    let registry = Registry::new(&settings);
    let daemon = registry.serve();
    let held = [(); 2].map(|()| plain_client(&daemon, "builder"));
    assert_eq!(held.each_ref().map(try_signing), [OK, OK]);

    let hash = |name| pith_signer_core::digest::Digest::of(token_of(name)).to_string();
    registry.write(
        SETTINGS,
        settings.replace(&hash("builder"), &hash("successor")),
    );
    reload(&daemon, "reloaded");
    let successor = plain_client(&daemon, "successor");
    eventually("the new token has a connection", || {
        try_signing(&successor) == OK
    });
}

#[test]
fn a_new_certificate_and_client_ca_take_over() {
    let registry = Registry::with_a_certified_builder();
    let daemon = registry.serve();
    let client = || connect(registry.tls_options(&daemon, Some("builder")));
    let open = client();
    let not_yet_open = client();
    assert_eq!(try_signing(&open), OK);

    registry
        .certificates()
        .issue(&registry, "builder", "builder.example");
    reload(&daemon, "reloaded");
    assert_eq!(try_signing(&client()), OK);
    assert_ne!(try_signing(&open), OK);
    assert_eq!(try_signing(&not_yet_open), UNREACHABLE);
}

#[test]
fn a_bad_file_leaves_the_last_good_settings_in_force() {
    let listeners = [METRICS, PLAIN, TLS].concat();
    let registry = Registry::new(&(listeners.clone() + &token_caller("builder", "record")));
    registry.certificates();
    let daemon = registry.serve();
    let mismatched = listeners.replace("server.pem", "clients.pem");
    let spoilers: [(&dyn Fn(), _); 4] = [
        (
            &|| registry.write(SETTINGS, listeners.clone() + "[[callers\n"),
            "line 8",
        ),
        (&|| registry.write(SETTINGS, &mismatched), "not a pair"),
        (&|| registry.write(SETTINGS, PLAIN), "needs a restart"),
        (
            &|| fs::remove_file(registry.path(SETTINGS)).unwrap(),
            "cannot read",
        ),
    ];
    for (spoil, cause) in spoilers {
        spoil();
        reload(&daemon, "the earlier settings stay in force");
        assert!(daemon.log().contains(cause), "{}", daemon.log());
        assert_eq!(
            try_signing(&connect(
                registry
                    .tls_options(&daemon, None)
                    .with_token(token_of("builder"))
            )),
            OK
        );
    }
    assert_eq!(daemon.metric("signerd_failed_reloads_total"), Some(4.0));
}

#[test]
fn a_setting_that_needs_a_restart_is_pointed_out() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    registry.write(SETTINGS, "notes = \"changed\"\n");
    reload(&daemon, "need a restart");
    assert_ne!(
        daemon.get("/pith-signing-key.json").json()["notes"],
        "changed"
    );
}
