//! Headless Chromium, driven by the DevTools protocol over a pipe.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
    sync::mpsc::{Receiver, channel},
    thread,
    time::Duration,
};

use pith_signer_harness::Sandbox;
use serde_json::{Value, json};

/// Chromium reads descriptor 3 and writes descriptor 4, which only a shell can set up without `unsafe`.
const LAUNCH: &str = r#"exec chromium "$@" 3<&0 4>&1 </dev/null >chromium.log 2>&1"#;
const FLAGS: &str = "--headless --remote-debugging-pipe --disable-gpu --disable-quic --no-first-run \
    --disable-background-networking --disable-component-update --disable-sync --user-data-dir=profile";

pub const PHONE: u32 = 320;
pub const DESKTOP: u32 = 1280;

pub struct Browser {
    child: Child,
    messages: Receiver<Value>,
    calls: u64,
    session: Option<Value>,
    events: Vec<Value>,
    folder: Sandbox,
}

impl Browser {
    pub fn at(url: &str) -> Self {
        let mut browser = Self::new();
        browser.open(url);
        browser
    }

    pub fn new() -> Self {
        let folder = Sandbox::new();
        let mut command = folder.command("sh -c");
        command.args([LAUNCH, "sh"]).args(FLAGS.split_whitespace());
        command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1");
        if rustix::process::geteuid().is_root() {
            command.arg("--no-sandbox");
        }
        command.arg("about:blank");
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (sender, messages) = channel();
        let mut frames = BufReader::new(child.stdout.take().unwrap())
            .split(0)
            .map_while(Result::ok);
        thread::spawn(move || {
            frames.try_for_each(|frame| sender.send(serde_json::from_slice(&frame).unwrap()))
        });

        let mut browser = Self {
            child,
            messages,
            calls: 0,
            session: None,
            events: Vec::new(),
            folder,
        };
        let tab = browser.call("Target.createTarget", json!({ "url": "about:blank" }));
        let attach = json!({ "targetId": tab["targetId"], "flatten": true });
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Page", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser
    }

    fn receive(&self) -> Value {
        let message = self.messages.recv_timeout(Duration::from_secs(120));
        message.unwrap_or_else(|error| {
            panic!("chromium: {error}\n{}", self.folder.read("chromium.log"))
        })
    }

    fn send(&mut self, method: &str, params: Value) {
        self.calls += 1;
        let mut message = json!({ "id": self.calls, "method": method, "params": params });
        if let Some(session) = &self.session {
            message["sessionId"] = session.clone();
        }
        // If Chromium has ended, `receive` says why.
        let _ = self
            .child
            .stdin
            .as_ref()
            .unwrap()
            .write_all(format!("{message}\0").as_bytes());
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(method, params);
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    /// The value of a JavaScript expression. The page's policy does not apply to it.
    pub fn evaluate(&mut self, expression: &str) -> Value {
        let mut reply = self.call(
            "Runtime.evaluate",
            json!({ "expression": expression, "returnByValue": true, "awaitPromise": true, "userGesture": true }),
        );
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}");
        reply["result"]["value"].take()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.evaluate(&format!("document.querySelector({selector:?}).textContent"))
            .as_str()
            .unwrap()
            .into()
    }

    /// A value for each element that matches, from an expression in which it is `it`.
    pub fn each(&mut self, selector: &str, expression: &str) -> Value {
        self.evaluate(&format!(
            "[...document.querySelectorAll({selector:?})].map(it => {expression})"
        ))
    }

    /// In place of what the field has.
    pub fn type_into(&mut self, id: &str, text: &str) {
        self.evaluate(&format!(
            "{{ const it = document.getElementById({id:?}); it.focus(); it.select() }}"
        ));
        self.call("Input.insertText", json!({ "text": text }));
    }

    /// `Tab` or `Enter`.
    pub fn press(&mut self, key: &str) {
        let (code, text) = if key == "Tab" { (9, "") } else { (13, "\r") };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({ "type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text });
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    pub fn set_width(&mut self, width: u32) {
        let screen =
            json!({ "width": width, "height": 640, "deviceScaleFactor": 1, "mobile": width < 600 });
        self.call("Emulation.setDeviceMetricsOverride", screen);
    }

    pub fn overflows_sideways(&mut self) -> bool {
        self.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
            == true
    }

    /// Requires that the page has only the elements that it came with, and has broken no policy.
    #[track_caller]
    pub fn assert_nothing_ran(&mut self) {
        assert_eq!(self.each("script, img", "it.type"), json!(["module"]));
        assert!(
            !self
                .reported("Log.entryAdded", "/entry/source")
                .contains(&"security")
        );
    }

    /// Does something that loads a page, and waits for the page.
    pub fn load(&mut self, action: impl FnOnce(&mut Self)) {
        self.events.clear();
        action(self);
        let loaded = |events: &[Value]| {
            let mut since = events
                .iter()
                .skip_while(|event| event["method"] != "Page.frameNavigated");
            since.any(|event| event["method"] == "Page.loadEventFired")
        };
        while !loaded(&self.events) {
            self.events.push(self.receive());
        }
    }

    pub fn open(&mut self, url: &str) {
        self.load(|browser| drop(browser.call("Page.navigate", json!({ "url": url }))));
    }

    /// One value, by its JSON pointer, from each event of a kind since the last load began.
    pub fn reported(&self, method: &str, pointer: &str) -> Vec<&str> {
        let events = self.events.iter().filter(|event| event["method"] == method);
        events
            .map(|event| {
                event["params"]
                    .pointer(pointer)
                    .and_then(Value::as_str)
                    .unwrap()
            })
            .collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.session = None;
        self.send("Browser.close", json!({}));
        while self.messages.recv_timeout(Duration::from_secs(10)).is_ok() {}
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
