CREATE TABLE outputs (
    name TEXT PRIMARY KEY,
    settings TEXT NOT NULL,
    url TEXT NOT NULL,
    secret TEXT NOT NULL,
    -- One replica sends at a time: the one that set this, until then.
    leased_until BIGINT NOT NULL DEFAULT 0,
    retry_at BIGINT NOT NULL DEFAULT 0,
    failures BIGINT NOT NULL DEFAULT 0,
    last_error TEXT NOT NULL DEFAULT '',
    delivered_at BIGINT NOT NULL DEFAULT 0,
    delivered BIGINT NOT NULL DEFAULT 0,
    overflowed BIGINT NOT NULL DEFAULT 0,
    expired BIGINT NOT NULL DEFAULT 0,
    refused BIGINT NOT NULL DEFAULT 0
) WITH ROOM;

CREATE TABLE output_queue (
    seq SERIAL KEY,
    output TEXT NOT NULL,
    queued_at BIGINT NOT NULL,
    body TEXT NOT NULL,
    refusals BIGINT NOT NULL DEFAULT 0,
    not_before BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX output_queue_in_order ON output_queue (output, seq);
