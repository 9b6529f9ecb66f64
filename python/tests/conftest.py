"""A real signerd for each test. It and signerctl are taken from PATH."""

import json
import os
import signal
import socket
import subprocess
import time

import pytest

import pith_signer


def eventually(holds):
    deadline = time.monotonic() + 60
    while not (result := holds()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Daemon:
    """In the current folder, and on the same ports at each start."""

    def __init__(self, folder):
        self.folder = folder
        self.process = None
        self.site = f"http://127.0.0.1:{free_port()}"
        self.address = f"127.0.0.1:{free_port()}"
        run("signerd", "init", "--origin", "registry.example", "--no-recovery")
        self.start()
        self.first_pin = self.status()["pin"]

    def configure(self, grpc="", callers=""):
        self.stop()
        settings = f"[grpc]\nlisten = '{self.address}'\n{grpc}\n{callers}"
        (self.folder / "signer-data/signerd.toml").write_text(settings)
        self.start()

    def start(self):
        log = self.folder / "signerd.log"
        with log.open("w") as stderr:
            command = ["signerd", "serve", "--http", self.site.removeprefix("http://")]
            self.process = subprocess.Popen(command, stderr=stderr, cwd=self.folder)
        eventually(lambda: "serving" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait()

    def ctl(self, arguments):
        return run("signerctl", *arguments.split())

    def status(self):
        return json.loads(self.ctl("status --json"))


@pytest.fixture
def daemon(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("SIGNER_")]:
        monkeypatch.delenv(name)
    running = Daemon(tmp_path)
    yield running
    running.stop(signal.SIGKILL)


@pytest.fixture
def client(daemon):
    return pith_signer.Client()


@pytest.fixture
def registry(daemon):
    return pith_signer.Registry(daemon.site, trust=daemon.first_pin, keys_file="keys.json")
