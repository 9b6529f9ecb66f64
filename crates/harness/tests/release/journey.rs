//! Every `signerctl` command in turn, between any two versions of the programs. A feature that
//! released programs must tolerate is turned on here.

use std::collections::BTreeSet;

use pith_signer_core::digest::Digest;
use pith_signer_harness::{
    Calendar, Daemon, Release, Run, Sandbox, Witness, documents, eventually, free_port,
};
use serde_json::Value;

const IMPORT: &str = "--import-key first.key --key-id first-v1-2026-01";

/// What scripts and monitoring were given.
#[derive(Default)]
pub struct Transcript {
    /// Each command or path, with its lines of JSON.
    pub outputs: Vec<(String, Vec<Value>)>,
    /// Each metric's type, and each series with the names of its labels.
    pub metrics: BTreeSet<String>,
}

struct Journey<'a> {
    signerctl: &'a str,
    daemon: Daemon,
    sandbox: Sandbox,
    transcript: Transcript,
}

/// Each program is today's, or `released-` and its name.
pub fn run(release: &Release, signerctl: &str, signerd: &str) -> Transcript {
    let mut journey = Journey::start(release, signerctl, signerd);
    journey.sign();
    journey.check_as_an_auditor();
    journey.roll_over();
    journey.check_as_an_auditor();
    journey.revoke();
    journey.check_as_an_auditor();
    journey.be_refused();
    journey.read_the_metrics();
    journey.daemon.stop();
    journey.transcript
}

impl<'a> Journey<'a> {
    fn start(release: &Release, signerctl: &'a str, signerd: &str) -> Self {
        let mut sandbox = Sandbox::new();
        release.install(&mut sandbox);
        sandbox
            .run(&format!("{signerctl} recovery keygen --out first.key"))
            .ok();
        let earlier = sandbox.start(&format!("{signerd} dev --data earlier {IMPORT}"));
        let line = format!("{signerctl} sign - --server {}", earlier.socket);
        let adopted = sandbox.run_with_input(&line, documents::record(0).to_string());
        sandbox.write("earlier.json", adopted.ok().stdout);
        earlier.stop();

        let caller = sandbox
            .run(&format!("{signerctl} token new builder --allow record"))
            .ok();
        // `log proof` without `--log` reads the site that `url` names.
        let http = format!("127.0.0.1:{}", free_port());
        let mut settings = format!(
            "url = 'http://{http}'\n\
             grpc.listen = '127.0.0.1:0'\nmetrics.listen = '127.0.0.1:0'\n{}",
            caller.stdout
        );
        if signerd == "signerd" {
            sandbox.write("policy.txt", Witness::policy(2, &Witness::three()));
            let calendar = Calendar::start().url;
            settings += &format!(
                "[witnesses]\npolicy_file = 'policy.txt'\nevery = '1s'\n\
                 [anchors]\ncalendars = ['{calendar}']\nevery = '1s'\n"
            );
        }
        sandbox.write("signerd.toml", settings);
        let signerd = format!("{signerd} --config signerd.toml");
        sandbox
            .run(&format!(
                "{signerd} init --origin registry.example --no-recovery {IMPORT}"
            ))
            .ok();
        Self {
            signerctl,
            daemon: sandbox.start(&format!("{signerd} serve --http {http}")),
            sandbox,
            transcript: Transcript::default(),
        }
    }

    fn sign(&mut self) {
        self.json(0, "token new other --allow admin,digest");
        self.json(0, "recovery keygen --out spare.key");
        assert_eq!(
            self.json(0, "log adopt earlier.json --yes")[0]["adopted"],
            1
        );
        let record = self.sign_document(&documents::record(1), "BUILDER");
        let events = [self.sign_document(&documents::event(&record), "")];
        let bundle = self.sign_document(&documents::bundle(&record, &events), "");
        let receipt = self.json(0, &format!("sign --digest {}", Digest::of("a page")));
        let signed = format!("{record}\n{}\n{bundle}\n{}\n", events[0], receipt[0]);
        self.sandbox.write("signed.jsonl", signed);

        self.sandbox.write("page", "a page");
        self.save("sign --raw page", "page.receipt");
        self.json(0, "verify page.receipt --raw page --keys SITE");
        self.json(0, "digest earlier.json");
        let pin = self.json(0, "status")[0]["pin"].take();
        self.json(
            0,
            &format!(
                "key fetch SITE --out keys.json --trust {}",
                pin.as_str().unwrap()
            ),
        );
        self.sandbox.run("cp keys.json first-keys.json").ok();
    }

    fn roll_over(&mut self) {
        self.json(0, "key rotate --in 14d --yes");
        self.check_as_an_auditor();
        self.json(0, "key cancel --yes");
        let rollover = self.json(0, "key rotate --now --yes");
        let record = self.sign_document(&documents::record(2), "BUILDER");
        assert_eq!(record["receipt"]["key_id"], rollover[0]["next_key_id"]);
        self.sandbox.write("later.json", record.to_string());
        self.json(3, "verify later.json --keys first-keys.json");
        self.json(0, "verify later.json --keys first-keys.json --log SITE");
    }

    fn revoke(&mut self) {
        self.json(0, "key revoke first-v1-2026-01 --reason drill --dry-run");
        self.json(0, "key revoke first-v1-2026-01 --reason drill --yes");
        self.json(3, "verify signed.jsonl --keys SITE");
        // A pending rollover has a metric of its own.
        self.json(0, "key rotate --in 14d --yes");
    }

    fn check_as_an_auditor(&mut self) {
        self.json(0, "key fetch SITE --out keys.json");
        self.json(0, "key list");
        self.json(0, "key list --keys keys.json");
        self.json(0, "key export first-v1-2026-01 --format jwk");
        let status = self.json(0, "status").remove(0);
        assert_eq!(status["log_size"], self.json(0, "log list").len());
        if self.sandbox.path("policy.txt").exists() {
            eventually("the log is witnessed", || {
                self.daemon.get("/log/witnessed/checkpoint").status == 200
            });
        }
        assert_eq!(self.json(0, "log list --caller builder")[0]["index"], 2);
        for audit in ["SITE", "SITE --mirror mirror", "mirror"] {
            let report = self.json(0, &format!("log audit {audit} --keys keys.json"));
            assert_eq!(report[0]["log_root"], status["log_root"]);
        }
        self.json(0, "log proof signed.jsonl");
        self.json(0, "log proof signed.jsonl --log SITE");
        self.save("log proof signed.jsonl --log SITE", "proofs");
        for evidence in ["--log SITE", "--log mirror", "--proof proofs"] {
            let verdicts = self.json(
                0,
                &format!("verify signed.jsonl --keys keys.json {evidence}"),
            );
            assert_eq!(verdicts.len(), 4);
            for verdict in verdicts {
                assert_eq!(verdict["signatures"][0]["logged"], true, "{verdict}");
            }
        }
        let path = "/pith-signing-key.json";
        let document = self.daemon.get(path).json();
        self.transcript.outputs.push((path.into(), vec![document]));
    }

    fn be_refused(&mut self) {
        let altered = self.sandbox.read("later.json").replace("cs.CR", "cs.AI");
        self.sandbox.write("altered.json", altered);
        self.json(1, "verify altered.json --keys keys.json");
        self.sandbox.write("broken.json", "{");
        self.json(2, "verify broken.json --keys keys.json");
        self.ctl("status BUILDER")
            .exits(1)
            .says("PERMISSION_DENIED");
        self.ctl("sign --raw page --expect-key first-v1-2026-01")
            .exits(1)
            .says("WRONG_KEY");
        self.ctl("key cancel --yes --expect-sequence 1").exits(1);
        self.ctl("status --server unix:absent.sock").exits(4);
    }

    fn read_the_metrics(&mut self) {
        assert_eq!(self.daemon.probe("/healthz").status, 200);
        assert_eq!(self.daemon.probe("/readyz").status, 200);
        for line in self.daemon.probe("/metrics").text().lines() {
            if line.starts_with("# TYPE") {
                self.transcript.metrics.insert(line.into());
            } else if !line.starts_with('#') {
                let (series, _value) = line.rsplit_once(' ').unwrap();
                let outside_quotes = series.split('"').step_by(2);
                self.transcript.metrics.insert(outside_quotes.collect());
            }
        }
    }

    #[track_caller]
    fn sign_document(&mut self, document: &Value, options: &str) -> Value {
        self.sandbox.write("unsigned.json", document.to_string());
        self.json(0, &format!("sign unsigned.json {options}"))
            .remove(0)
    }

    #[track_caller]
    fn save(&self, arguments: &str, file: &str) {
        self.sandbox.write(file, self.ctl(arguments).ok().stdout);
    }

    /// Runs a command with `--json`, requires this exit status, and notes what it printed.
    #[track_caller]
    fn json(&mut self, status: i32, arguments: &str) -> Vec<Value> {
        let lines = self
            .ctl(&format!("--json {arguments}"))
            .exits(status)
            .json_lines();
        self.transcript
            .outputs
            .push((arguments.into(), lines.clone()));
        lines
    }

    /// `SITE` stands for the public site, and `BUILDER` for the options to call with a token.
    fn ctl(&self, arguments: &str) -> Run {
        let grpc = self.daemon.grpc.as_ref().unwrap();
        let builder = format!("--server http://{grpc} --token-file builder.token");
        let arguments = arguments
            .replace("SITE", &self.daemon.url)
            .replace("BUILDER", &builder);
        self.sandbox.run(&format!("{} {arguments}", self.signerctl))
    }
}
