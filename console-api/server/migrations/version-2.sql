-- From the database of release 0.1.0 to that of 0.2.0.

-- Links that sign a browser in once.
CREATE TABLE sign_in_links (
    hash TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- As `devices.hardware`, so that revoking a device finds the approvals of its machine.
ALTER TABLE refused_enrolments ADD COLUMN hardware TEXT NOT NULL DEFAULT 'not recorded';
CREATE INDEX refused_enrolments_by_cause ON refused_enrolments (code, at, id);

-- The failures in a row that set the next wait. A refused record is a failure, but not one of these.
ALTER TABLE outputs ADD COLUMN backoffs BIGINT NOT NULL DEFAULT 0;
UPDATE outputs SET backoffs = failures;
-- 1 once the receiver has said that it is gone.
ALTER TABLE outputs ADD COLUMN stopped BIGINT NOT NULL DEFAULT 0;
ALTER TABLE outputs ADD COLUMN last_refusal TEXT NOT NULL DEFAULT '';

-- Records are sent in the order of `due`, which gives each device its turn. `severity` counts up from info.
ALTER TABLE output_queue ADD COLUMN device_id TEXT NOT NULL DEFAULT '';
ALTER TABLE output_queue ADD COLUMN severity BIGINT NOT NULL DEFAULT 0;
ALTER TABLE output_queue ADD COLUMN due BIGINT NOT NULL DEFAULT 0;
ALTER TABLE output_queue DROP COLUMN refusals;
ALTER TABLE output_queue DROP COLUMN not_before;
CREATE INDEX output_queue_by_turn ON output_queue (output, due, seq);
CREATE INDEX output_queue_by_device ON output_queue (output, device_id, due, severity);

-- How many bodies of commands the devices could not judge in a trial.
ALTER TABLE trials ADD COLUMN bodies BIGINT NOT NULL DEFAULT 0;
