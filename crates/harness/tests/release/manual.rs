//! The commands on the three users' pages, and the links between all pages.

use std::{fs, path::Path};

use pith_signer_harness::{Sandbox, manual::blocks, repository};

#[test]
fn the_operators_builders_and_auditors_pages_run_as_written() {
    let mut sandbox = Sandbox::new();
    let operators = blocks("docs/operators.md");
    let (before_serving, while_serving) = operators.split_at(2);
    sandbox.shell(&before_serving.concat()).ok();
    // Tests run side by side, so they cannot share the page's port.
    sandbox.write(
        "signer-data/signerd.toml",
        sandbox
            .read("signer-data/signerd.toml")
            .replace(":8471", ":0"),
    );
    let daemon = sandbox.start("signerd serve");
    sandbox.set_env(
        "PIN",
        sandbox.run("signerctl status --json").ok().json()["pin"]
            .as_str()
            .unwrap(),
    );
    sandbox.set_env("REGISTRY", &daemon.url);
    sandbox
        .shell(&while_serving.concat())
        .ok()
        .says("cancelled pith-v2-")
        .says("backed up");

    let builder = format!(
        "export SIGNER_SERVER=http://{} SIGNER_TOKEN_FILE=builder.token\n",
        daemon.grpc.as_ref().unwrap()
    );
    let builders = blocks("docs/builders.md");
    sandbox
        .shell(&(builder + &builders[0]))
        .ok()
        .says("signed 1000 of 1000");
    sandbox.shell(&builders[1..].concat()).ok();
    sandbox
        .run(&format!(
            "signerctl verify records.receipt.json --raw records.jsonl --keys {}",
            daemon.url
        ))
        .ok();

    let first = sandbox.run("signerctl status --json").ok().json()["active_key_id"]
        .as_str()
        .unwrap()
        .to_owned();
    sandbox
        .run(&format!(
            "signerctl key revoke {first} --reason drill --yes"
        ))
        .ok();
    let auditors = blocks("docs/auditors.md");
    sandbox.shell(&auditors[0]).ok();
    sandbox
        .run("signerctl verify signed.json --keys keys.json")
        .exits(3)
        .says("needs a proof");
    sandbox
        .shell(&auditors[1..].concat())
        .ok()
        .says("now revoked")
        .says("the log is sound")
        .says("the two are of one log");
}

#[test]
fn every_relative_link_leads_to_a_file() {
    fn check(folder: &Path) -> usize {
        let mut links = 0;
        for path in fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            let name = path.file_name().unwrap().to_str().unwrap();
            if path.is_dir()
                && [
                    "conformance",
                    "docs",
                    "runbooks",
                    "examples",
                    "deploy",
                    "keys.example",
                ]
                .contains(&name)
            {
                links += check(&path);
            } else if name.ends_with(".md") {
                let text = fs::read_to_string(&path).unwrap();
                let targets = text
                    .split("](")
                    .skip(1)
                    .filter_map(|rest| rest.split([')', '#']).next());
                for target in targets.filter(|target| !target.contains("://")) {
                    assert!(
                        folder.join(target).exists(),
                        "{} links to {target}",
                        path.display()
                    );
                    links += 1;
                }
            }
        }
        links
    }
    assert!(check(repository()) > 20);
}
