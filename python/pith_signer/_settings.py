"""Where the daemon is, and how to prove who is calling. The variables are those of signerctl."""

import ipaddress
import json
import os
import ssl
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from ._documents import Location

_DEFAULT_SERVER = "unix:signer-data/signer.sock"


def servers(given: str | Iterable[str] | None) -> list[str]:
    if given is None:
        given = _variable("SIGNER_SERVER") or _DEFAULT_SERVER
    listed = given.split(",") if isinstance(given, str) else given
    found = [server.strip() for server in listed if server.strip()]
    if not found:
        raise ValueError("no server is given")
    return found


def network_address(server: str, allow_plaintext: bool) -> SplitResult:
    address = urlsplit(server)
    if address.username is not None:
        raise ValueError("an address takes no user or password; give token or token_file")
    if address.scheme not in ("http", "https") or not address.hostname or address.query:
        raise ValueError(
            f"{server!r} is not an address; write unix:PATH, https://HOST:PORT"
            " or http://127.0.0.1:PORT"
        )
    if address.scheme == "http" and not allow_plaintext and not _is_loopback(address.hostname):
        raise ValueError(
            f"{server} would send the token unencrypted; use https://,"
            " or allow_plaintext behind a service mesh"
        )
    return address


def authorization(token: str | None, token_file: Location | None) -> dict[str, str]:
    """An argument outranks a variable, and a file the token itself."""
    if token is None and token_file is None:
        token_file = _variable("SIGNER_TOKEN_FILE")
        token = _variable("SIGNER_TOKEN")
    if token_file is not None:
        saved = Path(token_file).read_bytes()
        token = saved.decode(json.detect_encoding(saved), errors="replace")
    if token is None:
        return {}
    token = token.strip()
    if not token or not all("!" <= character <= "~" for character in token):
        raise ValueError(
            "the token is not one line of plain text; give only what `signerctl token new` wrote"
        )
    return {"Authorization": f"Bearer {token}"}


def tls(
    ca_file: Location | None, cert_file: Location | None, key_file: Location | None
) -> ssl.SSLContext:
    if cert_file is None and key_file is None:
        cert_file = _variable("SIGNER_CERT_FILE")
        key_file = _variable("SIGNER_KEY_FILE")
    if key_file is not None and cert_file is None:
        raise ValueError("a client certificate needs its cert_file, beside the key_file")
    ca_file = ca_file or _variable("SIGNER_CA_FILE")
    # It checks the chain and the name. The default context also asks, from Python 3.13 on, for
    # extensions that many a private CA leaves out, and that the Rust client does not need.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if ca_file is None:
            context.load_default_certs()
        else:
            context.load_verify_locations(ca_file)
        if cert_file is not None:
            # With no password OpenSSL would ask at the terminal.
            context.load_cert_chain(cert_file, key_file, password="")
    except OSError as error:
        names = ", ".join(str(file) for file in (ca_file, cert_file, key_file) if file)
        raise ValueError(
            f"the TLS files cannot be used ({error}); check that each of {names} is there, in PEM,"
            " and that a key is its certificate's and is not encrypted"
        ) from None
    return context


def _variable(name: str) -> str | None:
    return os.environ.get(name) or None


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
