"""witness-format.md: asking a mirror's lists under a policy. The record is at index 1."""

from dataclasses import replace

from ..editing import swap
from ..encoding import base64, day
from ..keys import STRANGER
from ..lists import FIRST_PAGE, RECENT, item, page
from ..log import UNSIGNED_LINE, Checkpoint
from ..registry import ORIGIN, Folder, Registry
from ..story import FORKED, LOGGED, LONG, RECOVERED, REVOKED
from ..suite import PROVED, UNDECIDED, Suite, Verify, witnessed
from ..witnesses import NORTH, NORTH_ALONE, cosigned, cosigned_proof, with_forgery

WITNESSED = witnessed(PROVED, day(12))
SIX = LOGGED.fill(3)


def add(suite: Suite) -> None:
    asking(suite)
    forks(suite)
    pages(suite)


def seen(checkpoint: Checkpoint, at_day: int = 12) -> Checkpoint:
    return cosigned(checkpoint, {NORTH: day(at_day)})


def with_lists(lists: Folder, registry: Registry = SIX) -> Verify:
    return Verify(log=registry.mirror() | lists, policy=NORTH_ALONE)


def settled(*checkpoints: Checkpoint, registry: Registry = SIX) -> Verify:
    return with_lists({FIRST_PAGE: page(*checkpoints)}, registry)


def padding(sizes: range) -> list[Checkpoint]:
    """Checkpoints that only fill a page: short, well formed, and signed by no one."""
    root = base64(bytes(32))
    return [Checkpoint(f"{ORIGIN}\n{size}\n{root}\n", [UNSIGNED_LINE]) for size in sizes]


def asking(suite: Suite) -> None:
    good = seen(SIX.checkpoint(3))
    at_the_index = seen(SIX.checkpoint(1), 1)
    unfit = [
        SIX.checkpoint(2),
        seen(SIX.checkpoint(3, STRANGER), 11),
        with_forgery(seen(SIX.checkpoint(4), 11), NORTH, day(11)),
    ]
    both_lists = {FIRST_PAGE: page(good), RECENT: page(seen(SIX.checkpoint(), 13))}
    two_pages = {
        FIRST_PAGE: page(*padding(range(2, 258))),
        "log/witnessed/after/257": page(seen(LONG.checkpoint(290))),
    }
    later_proof = cosigned_proof(SIX, 1, {NORTH: day(13)})
    rule = suite.rule("witnessed-ask", WITNESSED, UNDECIDED)
    rule.keeps("A recent one, and no other list", with_lists({RECENT: page(good)}))
    rule.keeps(
        "The smallest above the index, though a larger is earlier",
        settled(at_the_index, seen(SIX.checkpoint(2)), seen(SIX.checkpoint(3), 11)),
    )
    rule.keeps("Three unfit ones come first", settled(*unfit, seen(SIX.checkpoint(5))))
    rule.keeps("On the second page", with_lists(two_pages, LONG))
    rule.keeps("Earlier than a given proof", replace(with_lists(both_lists), proofs=[later_proof]))
    rule.keeps("For a revoked key", settled(good, registry=REVOKED))
    rule.keeps("By a replaced log key", settled(good, registry=RECOVERED))
    rule.breaks("Its size is the index", settled(at_the_index))
    rule.breaks(
        "A malformed page, beside a recent one",
        with_lists({FIRST_PAGE: b"<html></html>\n", RECENT: page(good)}),
    )


def forks(suite: Suite) -> None:
    """FORKED has the record at the same index, so only the fork can refuse it."""
    rival = seen(FORKED.checkpoint())
    rule = suite.rule("witnessed-fork", WITNESSED)
    rule.keeps("The log's own checkpoint", settled(seen(SIX.checkpoint())))
    rule.keeps(
        "A replaced key's other log is passed over",
        settled(rival, seen(RECOVERED.checkpoint(), 51), registry=RECOVERED),
        witnessed(PROVED, day(51)),
    )
    rule.keeps("Larger than the mirror", settled(seen(SIX.fill(1).checkpoint())), UNDECIDED)
    rule.breaks("Below it, and before a good one", settled(rival, seen(SIX.checkpoint(), 13)))


def pages(suite: Suite) -> None:
    def written(*lines: str) -> Verify:
        return with_lists({FIRST_PAGE: "".join(lines).encode()})

    def recent(*checkpoints: Checkpoint) -> Verify:
        return with_lists({RECENT: page(*checkpoints)})

    good = seen(SIX.checkpoint(3))
    line = item(good)
    larger = item(seen(SIX.checkpoint(4), 13))
    rule = suite.rule("list-form", WITNESSED, UNDECIDED)
    rule.keeps("Empty lines, spaces and CRLF", written("\r\n", swap(line, "\n", " \t\r\n\n")))
    rule.keeps("512 recent items", recent(good, *padding(range(4, 515))))
    rule.breaks("513 recent items", recent(good, *padding(range(4, 516))))
    rule.breaks("257 settled items", settled(good, *padding(range(4, 260))))
    rule.breaks("A size is repeated", written(line, line))
    rule.breaks("A leading zero", written("0", line))
    rule.breaks("A checkpoint of another size", written(line, swap(larger, "4 ", "5 ")))
    rule.breaks("No checkpoint, after a good item", written(line, f"4 {base64(b'hello')}\n"))
