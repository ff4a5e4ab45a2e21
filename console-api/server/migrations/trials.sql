-- The latest trial only. Its totals are kept as the reports arrive.
CREATE TABLE trials (
    serial BIGINT PRIMARY KEY,
    days BIGINT NOT NULL,
    reported BIGINT NOT NULL DEFAULT 0,
    refused BIGINT NOT NULL DEFAULT 0,
    refusal TEXT NOT NULL DEFAULT '',
    whole BIGINT NOT NULL DEFAULT 0,
    redacted BIGINT NOT NULL DEFAULT 0,
    hashed BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE trial_files (serial BIGINT PRIMARY KEY, body TEXT NOT NULL);

CREATE TABLE trial_devices (
    serial BIGINT NOT NULL,
    device_id TEXT NOT NULL,
    PRIMARY KEY (serial, device_id)
) WITHOUT ROWID;

-- A row for each of the trial's rules from the start, so that a device cannot make one up.
CREATE TABLE trial_rules (
    serial BIGINT NOT NULL,
    rule_id TEXT NOT NULL,
    matches BIGINT NOT NULL DEFAULT 0,
    would_block BIGINT NOT NULL DEFAULT 0,
    devices BIGINT NOT NULL DEFAULT 0,
    blocked_devices BIGINT NOT NULL DEFAULT 0,
    examples TEXT NOT NULL DEFAULT '[]',
    PRIMARY KEY (serial, rule_id)
) WITHOUT ROWID;
