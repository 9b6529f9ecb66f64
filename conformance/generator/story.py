"""The documents and registries that most cases start from. Day 0 is 1 January 2027.

Index  Day  Entry                               The registry after it
0      0    create, with FIRST                  CREATED
1      10   RECORD
2      11   NEXT_RECORD                         LOGGED
3      20   schedule SECOND for day 30          SCHEDULED
4      30   activate SECOND
5      35   SECOND_KEYS_RECORD                  ROTATED
6      40   revoke FIRST, cut off at size 2     REVOKED
"""

from .documents import content, record
from .editing import edit
from .encoding import base64, day, digest
from .keys import FIRST, NEW_LOG, SECOND, STRANGER, THIRD
from .registry import Registry
from .retractions import group

RECORD = record(content())
NEXT_RECORD = record(content("Next"), at=day(11))
SECOND_KEYS_RECORD = record(content("Rotated"), SECOND, day(35))
THIRD_KEYS_RECORD = record(content("Recovered"), THIRD, day(55))
RIVAL_RECORD = record(content("Rival"), at=day(12))
STRANGERS_RECORD = record(content("Strange"), STRANGER, day(22))
# All in it agrees, but the signature is over something else.
FORGED_RECORD = edit(RECORD, {"receipt.signature_b64": base64(FIRST.sign(bytes(32)))})

CREATED = Registry().create()
LOGGED = CREATED.logging(RECORD).logging(NEXT_RECORD)
SCHEDULED = LOGGED.schedule(SECOND, day(20), day(30))
ROTATED = SCHEDULED.activate(SECOND, day(30)).logging(SECOND_KEYS_RECORD, SECOND)
REVOKED = ROTATED.revoke(ROTATED.cutoff(FIRST, 2), day(40))

# Other ways that the story could have gone.
IMPORTED = Registry().create(imported=True)
CANCELLED = SCHEDULED.cancel(SECOND, day(25))
RECOVERED = ROTATED.recover(THIRD, day(50), log_key=NEW_LOG)
# A log that differs from LOGGED in its last entry, and a history that differs from SCHEDULED.
FORKED = CREATED.logging(RECORD).logging(RIVAL_RECORD)
SCHEDULED_OTHERWISE = LOGGED.schedule(THIRD, day(20), day(30))
# A thief rolls over to a key of their own, and the recovery keys carry on from before that.
HIJACKED = LOGGED.schedule(STRANGER, day(20), day(21)).activate(STRANGER, day(21))
RECLAIMED = LOGGED.recover(THIRD, day(25), log_key=NEW_LOG)
# The same name and keys, from another `create`.
UNRELATED = Registry().create(at=day(1)).logging(RECORD).logging(NEXT_RECORD)
# Logs with one and two full tiles.
LONG = LOGGED.fill(297)
LONGER = LONG.fill(220)

# A token leaked. List 1 is at index 3 and has RECORD. List 2 is at index 5 and adds NEXT_RECORD.
RECORDS_GROUP = group(digest(RECORD["canonical_record"]))
NEXT_RECORDS_GROUP = group(digest(NEXT_RECORD["canonical_record"]))
RETRACTED = LOGGED.retract(RECORDS_GROUP)
RETRACTED_TWICE = RETRACTED.retract(RECORDS_GROUP, NEXT_RECORDS_GROUP)
# Three ways on from list 1, which each keeps. FIRST is cut off at size 3, after both records.
RETRACTED_ROTATED = RETRACTED.schedule(SECOND, day(20), day(30)).activate(SECOND, day(30))
RETRACTED_REVOKED = RETRACTED_ROTATED.revoke(RETRACTED_ROTATED.cutoff(FIRST, 3), day(40))
RETRACTED_RECOVERED = RETRACTED.recover(THIRD, day(25))
