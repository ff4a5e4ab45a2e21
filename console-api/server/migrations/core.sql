-- One text for SQLite and PostgreSQL: `db::schema` lists the few words that differ.
-- Times are Unix milliseconds, days are days since 1970 in UTC, and no column is ever NULL.

CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);

-- Spans in which no replica ran. They do not count towards a device's silence.
CREATE TABLE outages (ended BIGINT PRIMARY KEY, began BIGINT NOT NULL);

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    revoked_at BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE sessions (
    hash TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    token_id TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

CREATE TABLE audit (
    seq SERIAL KEY,
    at BIGINT NOT NULL,
    actor TEXT NOT NULL,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    detail TEXT NOT NULL
);

CREATE TABLE bundles (
    serial BIGINT PRIMARY KEY,
    sha256 TEXT NOT NULL,
    pushed_at BIGINT NOT NULL,
    pushed_by TEXT NOT NULL,
    body TEXT NOT NULL
);

-- A device is three rows: what lists search, what it last reported, and what each heartbeat rewrites.
CREATE TABLE devices (
    id TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    search TEXT NOT NULL,
    hardware TEXT NOT NULL,
    standing TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX devices_by_name ON devices (name, id, search);
CREATE INDEX devices_by_hardware ON devices (hardware);

CREATE TABLE reports (id TEXT PRIMARY KEY, state TEXT NOT NULL);

-- Nothing but the key is indexed, so that a heartbeat changes one row in place.
CREATE TABLE pulses (
    id TEXT PRIMARY KEY,
    credential TEXT NOT NULL,
    digest TEXT NOT NULL,
    last_seen BIGINT NOT NULL,
    trail_sequence BIGINT NOT NULL,
    trail_head TEXT NOT NULL,
    vitals TEXT NOT NULL
) WITH ROOM;

CREATE TABLE device_facets (
    facet BIGINT NOT NULL,
    name TEXT NOT NULL,
    device_id TEXT NOT NULL,
    PRIMARY KEY (facet, name, device_id)
) WITHOUT ROWID;

CREATE TABLE tallies (
    facet BIGINT PRIMARY KEY,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    detail TEXT NOT NULL,
    count BIGINT NOT NULL
);
CREATE INDEX tallies_by_kind ON tallies (kind, count);

CREATE TABLE coverage_changes (
    seq SERIAL KEY,
    device_id TEXT NOT NULL,
    at BIGINT NOT NULL,
    agent TEXT NOT NULL,
    username TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL
);
CREATE INDEX coverage_changes_by_device ON coverage_changes (device_id, seq);

-- Bit N of each mask is day `block * 32 + N`.
CREATE TABLE device_days (
    block BIGINT NOT NULL,
    device_id TEXT NOT NULL,
    protected BIGINT NOT NULL,
    unprotected BIGINT NOT NULL,
    PRIMARY KEY (block, device_id)
) WITHOUT ROWID;

-- Sums over the day's samples.
CREATE TABLE trend (day BIGINT PRIMARY KEY, protected BIGINT NOT NULL, devices BIGINT NOT NULL);

CREATE TABLE refused_enrolments (
    id TEXT PRIMARY KEY,
    at BIGINT NOT NULL,
    hostname TEXT NOT NULL,
    hardware_serial TEXT NOT NULL,
    code TEXT NOT NULL,
    reason TEXT NOT NULL,
    attempts BIGINT NOT NULL,
    approved_by TEXT NOT NULL DEFAULT ''
);
CREATE INDEX refused_enrolments_by_time ON refused_enrolments (at, id);

CREATE TABLE roster (
    serial TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    owner TEXT NOT NULL,
    search TEXT NOT NULL,
    device_id TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX roster_by_device ON roster (device_id, serial);

-- `at` is the device's own time, but never later than `received_at`.
CREATE TABLE findings (
    seq SERIAL KEY,
    id TEXT NOT NULL,
    device_id TEXT NOT NULL,
    username TEXT NOT NULL,
    at BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    agent TEXT NOT NULL,
    session_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    call_id TEXT NOT NULL,
    rule_id TEXT NOT NULL,
    severity TEXT NOT NULL,
    verdict TEXT NOT NULL,
    outcome TEXT NOT NULL,
    status TEXT NOT NULL DEFAULT 'open',
    note TEXT NOT NULL DEFAULT '',
    triaged_by TEXT NOT NULL DEFAULT '',
    body TEXT NOT NULL,
    UNIQUE (id, device_id, username)
);
CREATE INDEX findings_by_time ON findings (at, seq);
CREATE INDEX findings_by_device ON findings (device_id, at, seq);
CREATE INDEX findings_by_session ON findings (session_id, at, seq);
CREATE INDEX findings_by_user ON findings (username, at, seq);
CREATE INDEX findings_by_rule ON findings (rule_id, at, seq);
CREATE INDEX findings_by_severity ON findings (severity, at, seq);
CREATE INDEX findings_by_outcome ON findings (outcome, at, seq);
CREATE INDEX findings_triaged ON findings (status, at, seq) WHERE status <> 'open';

CREATE TABLE finding_days (
    day BIGINT NOT NULL,
    rule_id TEXT NOT NULL,
    severity TEXT NOT NULL,
    verdict TEXT NOT NULL,
    outcome TEXT NOT NULL,
    count BIGINT NOT NULL,
    PRIMARY KEY (day, rule_id, severity, verdict, outcome)
) WITHOUT ROWID;

-- The devices on which a rule has matched. Its tally is kept with it.
CREATE TABLE rule_devices (
    rule_id TEXT NOT NULL,
    device_id TEXT NOT NULL,
    PRIMARY KEY (rule_id, device_id)
) WITHOUT ROWID;

CREATE TABLE events (
    seq SERIAL KEY,
    id TEXT NOT NULL,
    device_id TEXT NOT NULL,
    username TEXT NOT NULL,
    at BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    agent TEXT NOT NULL,
    session_id TEXT NOT NULL,
    subject TEXT NOT NULL,
    event_type TEXT NOT NULL,
    body TEXT NOT NULL,
    UNIQUE (id, device_id, username)
);
CREATE INDEX events_by_time ON events (at, seq);
CREATE INDEX events_by_device ON events (device_id, at, seq);
CREATE INDEX events_by_session ON events (session_id, at, seq);
CREATE INDEX events_by_user ON events (username, at, seq);

CREATE TABLE answers (
    seq SERIAL KEY,
    id TEXT NOT NULL,
    device_id TEXT NOT NULL,
    username TEXT NOT NULL,
    received_at BIGINT NOT NULL,
    call_id TEXT NOT NULL,
    returned TEXT NOT NULL,
    UNIQUE (id, device_id, username)
);
CREATE INDEX answers_by_call ON answers (device_id, call_id);
