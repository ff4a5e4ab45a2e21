-- Format 1. `records` is the trail; every other table is derived from it or is bookkeeping.

CREATE TABLE records (
    seq        INTEGER PRIMARY KEY,
    stored     INTEGER NOT NULL,  -- Unix milliseconds; retention goes by this
    time       INTEGER NOT NULL,  -- when it happened
    kind       TEXT NOT NULL,     -- event, finding, answer or marker
    id         TEXT NOT NULL,
    user       TEXT NOT NULL,     -- empty if nothing proves who sent it
    agent      TEXT NOT NULL,
    session_id TEXT NOT NULL,
    repeat     INTEGER NOT NULL,  -- derived: another record stands for the same thing in lists
    body       TEXT,              -- JSON; null once erased
    salt       BLOB,              -- erased with the body, so that the digest then tells nothing
    digest     BLOB NOT NULL,
    chain      BLOB NOT NULL
) STRICT;
CREATE UNIQUE INDEX records_by_id ON records (id, user);
CREATE INDEX records_by_session ON records (session_id);
CREATE INDEX records_other_than_events ON records (seq) WHERE kind <> 'event';

CREATE TABLE sessions (
    key          INTEGER PRIMARY KEY,
    user         TEXT NOT NULL,
    agent        TEXT NOT NULL,
    session_id   TEXT NOT NULL,
    channels     TEXT NOT NULL,              -- the ways in which it has been seen, each between spaces
    last_matched INTEGER NOT NULL DEFAULT 0  -- the last call that both ran and reached a hook
) STRICT;
CREATE UNIQUE INDEX sessions_by_id ON sessions (session_id, agent, user);

CREATE TABLE forgotten (
    session_id TEXT NOT NULL,
    user       TEXT NOT NULL,  -- empty: for everyone
    PRIMARY KEY (session_id, user)
) STRICT, WITHOUT ROWID;

-- One row for each thing that happened, however many times it was sighted.
CREATE TABLE sighted (
    key        INTEGER PRIMARY KEY,
    seq        INTEGER NOT NULL,  -- of the record that stands for it
    session    INTEGER NOT NULL,
    time       INTEGER NOT NULL,
    class      TEXT NOT NULL,     -- action, result, or another event type
    call       TEXT NOT NULL,     -- the vendor's id for the call
    digest     TEXT NOT NULL,
    action_id  TEXT NOT NULL,
    channels   TEXT NOT NULL,
    hooked     INTEGER NOT NULL,
    denied     INTEGER NOT NULL DEFAULT 0,
    hookable   INTEGER NOT NULL DEFAULT 0,  -- a transcript says that the vendor hooks this tool
    ran        INTEGER                      -- what a transcript says; null if it does not
) STRICT;
CREATE INDEX sighted_by_call ON sighted (session, call);
CREATE INDEX sighted_by_digest ON sighted (session, digest);
CREATE INDEX sighted_missed ON sighted (session, time) WHERE ran AND hookable AND NOT hooked;

CREATE TABLE raised (
    action_id  TEXT NOT NULL,
    rule_id    TEXT NOT NULL,
    session    INTEGER NOT NULL,
    finding_id TEXT NOT NULL,
    seq        INTEGER NOT NULL,
    PRIMARY KEY (action_id, rule_id, session)
) STRICT, WITHOUT ROWID;

CREATE TABLE sequences (
    session INTEGER NOT NULL,
    project TEXT NOT NULL,  -- a digest
    state   TEXT NOT NULL,
    PRIMARY KEY (session, project)
) STRICT, WITHOUT ROWID;

CREATE TABLE usage (
    user              TEXT NOT NULL,
    agent             TEXT NOT NULL,  -- empty for losses that name no agent
    records           INTEGER NOT NULL DEFAULT 0,
    calls             INTEGER NOT NULL DEFAULT 0,
    denies            INTEGER NOT NULL DEFAULT 0,
    errors            INTEGER NOT NULL DEFAULT 0,
    losses            INTEGER NOT NULL DEFAULT 0,
    last_hook         INTEGER NOT NULL DEFAULT 0,
    last_use          INTEGER NOT NULL DEFAULT 0,
    last_loss         INTEGER NOT NULL DEFAULT 0,
    last_deny_ignored INTEGER NOT NULL DEFAULT 0,
    last_deny_obeyed  INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (user, agent)
) STRICT, WITHOUT ROWID;

-- Small JSON values by name: the epoch, how far uploads and transcripts have got, and the like.
CREATE TABLE notes (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT, WITHOUT ROWID;
