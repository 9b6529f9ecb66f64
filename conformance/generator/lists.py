"""A mirror's lists of cosigned checkpoints, as in docs/witness-format.md."""

from .encoding import base64
from .log import Checkpoint

FIRST_PAGE = "log/witnessed/after/0"
RECENT = "log/witnessed/recent"


def item(checkpoint: Checkpoint) -> str:
    size = checkpoint.body.splitlines()[1]
    return f"{size} {base64(checkpoint.text().encode())}\n"


def page(*checkpoints: Checkpoint) -> bytes:
    return "".join(map(item, checkpoints)).encode()
