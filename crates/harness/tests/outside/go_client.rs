//! The log, as Go's sumdb/note and sumdb/tlog read it. The client is in `logclient/`.

use std::{env, fs, path::Path};

use pith_signer_harness::{Run, Sandbox};

use crate::registry::{Registry, digest_at};

/// Runs a Go tool in the client's folder, offline, with Debian's libraries unless GOPATH has them.
fn go_tool(sandbox: &Sandbox, line: &str) -> Run {
    let mut libraries: Vec<_> = env::var_os("GOPATH")
        .iter()
        .flat_map(env::split_paths)
        .collect();
    libraries.push("/usr/share/gocode".into());
    let mut command = sandbox.command(line);
    command.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/outside/logclient"));
    command.env("GOPATH", env::join_paths(libraries).unwrap());
    command.env(
        "GOCACHE",
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("go-cache"),
    );
    Run::of(
        command
            .env("GO111MODULE", "off")
            .env("GOFLAGS", "-buildvcs=false"),
        b"",
    )
    .ok()
}

struct Client {
    registry: Registry,
    key: String,
}

impl Client {
    fn new() -> Self {
        let registry = Registry::new();
        go_tool(
            &registry.sandbox,
            &format!(
                "go build -o {}",
                registry.sandbox.path("logclient").display()
            ),
        );
        Self {
            key: registry.published("/log/verifier_key"),
            registry,
        }
    }

    fn check(&self, log: &str, files: &str) -> Run {
        let sandbox = &self.registry.sandbox;
        sandbox.run(&format!(
            "{} {log} {} {files}",
            sandbox.path("logclient").display(),
            self.key
        ))
    }

    fn check_site(&self, files: &str) -> Run {
        self.check(&format!("{}/log/", self.registry.daemon.url), files)
    }

    fn save(&self, path: &str, file: &str) {
        self.registry
            .sandbox
            .write(file, self.registry.daemon.get(path).body);
    }
}

#[test]
#[ignore = "needs go and golang.org/x/mod"]
fn the_client_is_formatted_and_vetted() {
    let sandbox = Sandbox::new();
    assert_eq!(go_tool(&sandbox, "gofmt -d .").stdout, "");
    go_tool(&sandbox, "go vet");
}

/// No log is smaller than 1, as `create` is its first entry.
#[test]
#[ignore = "needs go and golang.org/x/mod"]
fn go_verifies_the_log_on_each_side_of_a_tile_boundary() {
    let client = Client::new();
    let create = pith_signer_core::key_document::read(&client.registry.document().to_string())
        .unwrap()
        .pin();
    let mut files = String::new();
    let mut expected = String::new();
    let mut filled = 1;
    for size in [1, 2, 255, 256, 257, 65_535, 65_536, 65_537] {
        client.registry.fill(filled..size);
        filled = size;
        client.save("/log/checkpoint", &format!("checkpoint-{size}"));
        files += &format!(" checkpoint-{size}");
        expected += &format!("consistent with {size}\n");
        for index in [0, size / 2, size - 1] {
            let digest = if index == 0 { create } else { digest_at(index) };
            client.save(
                &format!("/log/proof/{digest}"),
                &format!("proof-{index}-{size}"),
            );
            files += &format!(" proof-{index}-{size}");
            expected += &format!("entry {index} is in {size}\n");
        }
        assert_eq!(
            client.check_site(&files).ok().stdout,
            format!("log of {size}\n{expected}")
        );
    }
}

#[test]
#[ignore = "needs go and golang.org/x/mod"]
fn go_verifies_a_proof_at_a_cutoff() {
    let client = Client::new();
    let Registry { sandbox, daemon } = &client.registry;
    client.registry.sign(1, "record.json");
    client.registry.revoke_active("leaked");
    let cutoff = &client.registry.document()["untrusted_keys"][0]["cutoff"]["log"]["size"];
    sandbox.write(
        "proof",
        sandbox
            .run(&format!(
                "signerctl log proof record.json --log {}",
                daemon.url
            ))
            .ok()
            .stdout,
    );
    client
        .check_site("proof")
        .ok()
        .says("log of 5\n")
        .says(&format!("entry 1 is in {cutoff}\n"));
}

#[test]
#[ignore = "needs go and golang.org/x/mod"]
fn go_refuses_a_wrong_key_tile_entry_or_proof() {
    let mut client = Client::new();
    let Registry { sandbox, daemon } = &client.registry;
    client.registry.fill(1..300);
    sandbox
        .run(&format!(
            "signerctl log audit {} --mirror mirror",
            daemon.url
        ))
        .ok();
    client.check("mirror/log/", "").ok().says("log of 300");
    for (tile, reason) in [
        ("tile/0/000", "tile/0/000 does not follow"),
        ("tile/0/001.p/44", "tile/0/001.p/44 does not follow"),
        ("tile/1/000.p/1", "tile/1/000.p/1 does not follow"),
        ("tile/entries/001.p/44", "the entries do not hash"),
    ] {
        let path = sandbox.path("mirror/log").join(tile);
        let good = fs::read(&path).unwrap();
        fs::write(&path, [&good[..20], &[!good[20]], &good[21..]].concat()).unwrap();
        client.check("mirror/log/", "").exits(1).says(reason);
        fs::write(&path, good).unwrap();
    }

    let proof = daemon.get(&format!("/log/proof/{}", digest_at(7)));
    sandbox.write("proof", proof.text().replace("\nindex 7\n", "\nindex 6\n"));
    client.check_site("proof").exits(1).says("not included");

    client.key = Registry::new().published("/log/verifier_key");
    client
        .check_site("")
        .exits(1)
        .says("no verifiable signatures");
}
