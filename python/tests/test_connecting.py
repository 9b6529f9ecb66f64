"""Reaching a daemon, and riding out its troubles."""

import asyncio
import signal
import socket
import threading
from pathlib import Path

import pytest
from conftest import free_port, run

from pith_signer import AsyncClient, Client, Unavailable, Unreachable


def make_certificate(name, *options):
    key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    files = f"-keyout {name}.key -out {name}.pem"
    run(*f"openssl req -x509 {key} {files} -subj /CN={name}".split(), *options)


def test_tls_works_with_a_token_or_a_certificate_and_a_strange_ca_fails_at_once(
    daemon, monkeypatch
):
    make_certificate("ca")
    for name, alternative in [("server", "IP:127.0.0.1"), ("builder", "DNS:builder.example")]:
        extensions = f"-addext basicConstraints=CA:FALSE -addext subjectAltName={alternative}"
        make_certificate(name, *f"-CA ca.pem -CAkey ca.key {extensions}".split())
    callers = daemon.ctl("token new by-token --allow record")
    callers += "[[callers]]\nname = 'by-cert'\ncert_name = 'builder.example'\nallow = ['record']"
    files = "cert_file = '../server.pem'\nkey_file = '../server.key'\nclient_ca_file = '../ca.pem'"
    daemon.configure(files, callers)
    Path("by-token.token").write_text(Path("by-token.token").read_text() + "\r\n", "utf-16")
    server = f"https://{daemon.address}"

    def caller(client):
        return client.sign({})["receipt"]["builder_version"]

    assert caller(Client(server, ca_file="ca.pem", token_file="by-token.token")) == "by-token"
    by_cert = Client(server, ca_file="ca.pem", cert_file="builder.pem", key_file="builder.key")
    assert caller(by_cert) == "by-cert"
    with pytest.raises(Unreachable, match="certificate verify failed"):
        Client(server, retry_for=10**6).sign({})
    with pytest.raises(ValueError, match="builder.pem, server.key"):
        Client(server, cert_file="builder.pem", key_file="server.key")

    for name, value in [
        ("SERVER", server),
        ("CA_FILE", "ca.pem"),
        ("TOKEN_FILE", "by-token.token"),
    ]:
        monkeypatch.setenv(f"SIGNER_{name}", value)
    client = Client(retry_for=0)
    assert caller(client) == "by-token"
    daemon.stop()
    daemon.start()
    assert caller(client) == "by-token", "a connection that has gone stale costs no call"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"server": "http://signer.example:8471", "token": "secret"}, "unencrypted"),
        ({"server": "signer.example:8471"}, "not an address"),
        ({"server": "https://user:secret@signer.example"}, "no user or password"),
        ({"server": " , "}, "no server"),
        ({"token": "secret\r\nOther: header"}, "one line of plain text"),
    ],
)
def test_bad_settings_are_refused_at_once_and_no_token_is_shown(arguments, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        Client(**arguments)
    assert "secret" not in str(raised.value) + repr(Client(token="secret"))


@pytest.mark.parametrize("is_async", [False, True])
def test_a_call_rides_out_a_restart(daemon, registry, is_async):
    client = AsyncClient() if is_async else Client()

    def sign():
        return asyncio.run(client.sign({})) if is_async else client.sign({})

    sign()
    daemon.stop(signal.SIGKILL)
    restart = threading.Timer(0.5, daemon.start)
    restart.start()
    signed = sign()
    restart.join()
    assert registry.verify(signed)


def test_a_dead_replica_and_a_silent_one_are_passed_over_and_then_left_alone(daemon):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        others = [f"http://127.0.0.1:{port}" for port in [free_port(), silent.getsockname()[1]]]
        client = Client([*others, "unix:signer-data/signer.sock"], timeout=2, retry_for=0)
        for _ in range(3):
            client.sign({})
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
    with pytest.raises(Unreachable, match="cannot reach http://127.0.0.1"):
        Client(others[0], retry_for=0.1).sign({})


def test_many_wait_out_a_rate_at_which_one_call_gives_up(daemon):
    daemon.configure(callers=daemon.ctl("token new slow --allow record") + "rate = 150")
    client = Client(f"http://{daemon.address}", token_file="slow.token", retry_for=0)
    assert all(isinstance(signed, dict) for signed in client.sign_many([{}] * 512))
    with pytest.raises(Unavailable) as raised:
        client.sign({})
    assert raised.value.reason == "RATE_LIMITED"


def test_clients_at_rest_leave_their_callers_connections_to_others(daemon):
    daemon.configure("[limits]\nconnections = 40", daemon.ctl("token new builder --allow record"))
    clients = [
        AsyncClient(f"http://{daemon.address}", token_file="builder.token") for _ in range(5)
    ]

    async def burst(client):
        return await asyncio.gather(*(client.sign({}) for _ in range(64)))

    for client in clients:
        assert len(asyncio.run(burst(client))) == 64


def test_calls_that_queue_do_not_each_wait_for_a_silent_replica(daemon):
    with socket.create_server(("127.0.0.1", 0), backlog=200) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        client = AsyncClient([address, "unix:signer-data/signer.sock"], timeout=2)

        async def burst():
            await asyncio.gather(*(client.sign({}) for _ in range(100)))

        asyncio.run(burst())
        silent.setblocking(False)
        with pytest.raises(BlockingIOError):
            for _ in range(17):
                silent.accept()[0].close()
