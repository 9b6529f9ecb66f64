//! A data folder with no room: on a small tmpfs, or under a file-size limit.

use std::{fs, io, thread, time::Duration};

use pith_signer_client::{Error, SignRequest};
use pith_signer_harness::{eventually, program};
use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use crate::{
    calls::{OK, RUNTIME, outcome, sign, try_signing},
    registry::{METRICS, PLAIN, Registry, plain_client, token_caller},
    replicas::{readiness, sign_once, wait_for},
};

const ON_A_SMALL_DISK: &str = r#"mount -t tmpfs -o size=4m tmpfs signer-data
"$0" --config signerd.toml init --origin registry.example --no-recovery >/dev/null
exec "$0" --config signerd.toml serve --http 127.0.0.1:0"#;

#[test]
#[ignore = "needs unshare, and user namespaces"]
fn a_full_disk_releases_nothing_and_signing_resumes_when_there_is_room() {
    let registry = Registry::unborn("");
    registry.write(
        "signerd.toml",
        [METRICS, PLAIN, &token_caller("builder", "digest")].concat(),
    );
    let mut command = registry.command("unshare --map-root-user --mount sh -ec");
    command.arg(ON_A_SMALL_DISK).arg(program("signerd"));
    let daemon = registry.start_command(command).unwrap();
    let builder = plain_client(&daemon, "builder");
    let mut released = vec![sign(&builder, SignRequest::digest([0; 32])).unwrap()];

    let filler = format!(
        "/proc/{}/root{}",
        daemon.id(),
        registry.path("signer-data/filler").display()
    );
    assert_eq!(
        fs::write(&filler, vec![1; 8 << 20]).unwrap_err().kind(),
        io::ErrorKind::StorageFull
    );
    // The store's files may have some room of their own left.
    let refusal = (1..=255).find_map(|byte| {
        sign(&builder, SignRequest::digest([byte; 32]))
            .map(|signed| released.push(signed))
            .err()
    });
    let Some(Error::Refused(refusal)) = refusal else {
        panic!("{refusal:?}")
    };
    assert!(
        refusal.retryable && refusal.message.contains("disk is full"),
        "{refusal:?}"
    );
    let batch = vec![SignRequest::digest([255; 32]); 1000];
    assert_eq!(
        outcome(RUNTIME.block_on(builder.sign_batch(batch))),
        "STORE_UNAVAILABLE"
    );
    eventually("it is not ready", || {
        daemon.probe("/readyz").status == 503 && daemon.metric("signerd_ready") == Some(0.0)
    });
    assert_eq!(
        [
            daemon.probe("/healthz").status,
            daemon.get("/pith-signing-key.json").status
        ],
        [200, 200]
    );
    assert_eq!(
        registry.mirror(&daemon, "mirror").ok().json()["log_size"],
        1 + released.len()
    );

    fs::remove_file(filler).unwrap();
    eventually("it is ready, with no call to prompt it", || {
        daemon.probe("/readyz").status == 200
    });
    assert_eq!(try_signing(&builder), OK);
    assert_eq!(
        registry.mirror(&daemon, "mirror").ok().json()["new_entries"],
        1
    );
    for signed in released {
        assert_eq!(
            daemon
                .get(&format!(
                    "/log/proof/{}",
                    data_encoding::HEXLOWER.encode(&signed.sha256)
                ))
                .status,
            200
        );
    }
}

#[test]
fn a_file_size_limit_stops_signing_with_a_reason_until_it_is_raised() {
    let registry = Registry::new(METRICS);
    let daemon = registry.serve();
    let set_limit = |current| {
        let process = Pid::from_raw(daemon.id() as i32);
        let maximum = getrlimit(Resource::Fsize).maximum;
        prlimit(process, Resource::Fsize, Rlimit { current, maximum }).unwrap();
    };
    set_limit(Some(512 << 10));
    eventually("signing fails", || {
        sign_once(&daemon) == "STORE_UNAVAILABLE"
    });
    assert!(daemon.log().contains("raise its file-size limit"));
    // Each is at least one tick later.
    for _ in 0..3 {
        thread::sleep(Duration::from_millis(300));
        assert_eq!(readiness(&daemon), "STORE_UNAVAILABLE");
    }
    assert!(!daemon.log().contains("signing has resumed"));

    set_limit(getrlimit(Resource::Fsize).maximum);
    wait_for(&daemon, "ready");
    assert_eq!(sign_once(&daemon), OK);
    registry.mirror(&daemon, "mirror").ok();
}
