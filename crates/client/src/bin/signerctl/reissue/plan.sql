-- The file is made anew by every run, so nothing in it need survive a crash.
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
PRAGMA locking_mode = EXCLUSIVE;
BEGIN;

-- The input. `unreadable` says why a document has no text.
CREATE TABLE documents (number INTEGER PRIMARY KEY, file TEXT, line INTEGER, text TEXT, unreadable TEXT);
CREATE TABLE reissued (document INTEGER PRIMARY KEY, text TEXT);
-- `followed` is set once whatever depends on the document has been refused too.
CREATE TABLE refused (document INTEGER PRIMARY KEY, exit INTEGER, reason TEXT, followed INTEGER DEFAULT 0);
CREATE INDEX refused_to_follow ON refused (document) WHERE NOT followed;

-- The registry's events in documents that verify, by their old digests.
CREATE TABLE events (digest BLOB PRIMARY KEY, has_old_key INTEGER, text TEXT);
CREATE TABLE holders (event BLOB, document INTEGER, PRIMARY KEY (event, document)) WITHOUT ROWID;
CREATE INDEX holders_by_document ON holders (document);
-- `event` follows or supersedes `target`.
CREATE TABLE links (target BLOB, event BLOB, PRIMARY KEY (target, event)) WITHOUT ROWID;
CREATE INDEX links_by_event ON links (event);
CREATE TABLE mentions (document INTEGER, digest BLOB, place TEXT);

-- The events whose ids change. `waiting` counts the targets that have no new id yet, and is -1 once
-- the event has been taken up. `abandoned` is set once no document that is written holds it.
CREATE TABLE changes (
    event BLOB PRIMARY KEY, waiting INTEGER DEFAULT 0, new_digest BLOB, abandoned INTEGER DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX changes_ready ON changes (event) WHERE waiting = 0 AND NOT abandoned;
