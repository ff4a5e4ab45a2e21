-- Owners, hunts, and developers' requests.

-- The owner that the device's own settings name.
ALTER TABLE devices ADD COLUMN given_owner TEXT NOT NULL DEFAULT '';

-- Each device that has an owner, by its settings or else by the roster. `search` is the name in lower case.
CREATE TABLE owners (device_id TEXT PRIMARY KEY, name TEXT NOT NULL, search TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO owners SELECT d.id, r.owner, LOWER(r.owner) FROM devices d JOIN roster r ON r.serial = d.hardware
    WHERE r.owner <> '';

-- `signed` is empty for a hunt that the console started by itself. The counts are kept as answers arrive.
CREATE TABLE hunts (
    seq SERIAL KEY,
    id TEXT NOT NULL UNIQUE,
    started_at BIGINT NOT NULL,
    started_by TEXT NOT NULL,
    ends_at BIGINT NOT NULL,
    query TEXT NOT NULL,
    signed TEXT NOT NULL,
    devices BIGINT NOT NULL DEFAULT 0,
    answered BIGINT NOT NULL DEFAULT 0,
    refused BIGINT NOT NULL DEFAULT 0,
    partial BIGINT NOT NULL DEFAULT 0,
    matches BIGINT NOT NULL DEFAULT 0,
    kept BIGINT NOT NULL DEFAULT 0,
    kept_bytes BIGINT NOT NULL DEFAULT 0
);

-- A row for each device from the start, so that listing those that have not answered takes no search.
CREATE TABLE hunt_devices (
    hunt BIGINT NOT NULL,
    state TEXT NOT NULL,
    device_id TEXT NOT NULL,
    matches BIGINT NOT NULL,
    note TEXT NOT NULL,
    PRIMARY KEY (hunt, state, device_id)
) WITHOUT ROWID;

-- Listed in the order of `place`: the newest first for a search, and as they happened for a session.
CREATE TABLE hunt_matches (
    seq SERIAL KEY,
    hunt BIGINT NOT NULL,
    place BIGINT NOT NULL,
    device_id TEXT NOT NULL,
    body TEXT NOT NULL
);
CREATE INDEX hunt_matches_in_order ON hunt_matches (hunt, place, seq);

-- `likeness` is the same for requests about the same actions and rules. `minutes` is 0 for an approval that is good once.
CREATE TABLE requests (
    seq SERIAL KEY,
    id TEXT NOT NULL UNIQUE,
    device_id TEXT NOT NULL,
    username TEXT NOT NULL,
    at BIGINT NOT NULL,
    status TEXT NOT NULL,
    likeness TEXT NOT NULL,
    search TEXT NOT NULL,
    body TEXT NOT NULL,
    decided_at BIGINT NOT NULL DEFAULT 0,
    decided_by TEXT NOT NULL DEFAULT '',
    minutes BIGINT NOT NULL DEFAULT 0,
    note TEXT NOT NULL DEFAULT ''
);
CREATE INDEX requests_by_device ON requests (device_id, at);
CREATE INDEX requests_by_status ON requests (status, seq);
CREATE INDEX requests_by_decision ON requests (decided_at);
CREATE INDEX requests_by_likeness ON requests (likeness, decided_at);
