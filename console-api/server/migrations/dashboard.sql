-- What the dashboard's forms, searches and figures keep.

-- The forms that have been carried out, so that sending one again does nothing, and what each did.
CREATE TABLE sent_forms (id TEXT PRIMARY KEY, at BIGINT NOT NULL, actor TEXT NOT NULL, confirmation TEXT NOT NULL);

-- Every user who has a record, so that part of a name finds the whole. `search` is the name in lower case.
CREATE TABLE usernames (name TEXT PRIMARY KEY, search TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX usernames_by_search ON usernames (search);
INSERT INTO usernames SELECT username, LOWER(username)
    FROM (SELECT username FROM findings UNION SELECT username FROM events) names;

-- The day of a rule's last match on a device, and the devices counted by that day.
ALTER TABLE rule_devices ADD COLUMN last_day BIGINT NOT NULL DEFAULT 0;
UPDATE rule_devices SET last_day = newest.at / 86400000
    FROM (SELECT rule_id, device_id, MAX(at) AS at FROM findings GROUP BY rule_id, device_id) newest
    WHERE newest.rule_id = rule_devices.rule_id AND newest.device_id = rule_devices.device_id;
CREATE TABLE rule_last_days (
    day BIGINT NOT NULL,
    rule_id TEXT NOT NULL,
    count BIGINT NOT NULL,
    PRIMARY KEY (day, rule_id)
) WITHOUT ROWID;
INSERT INTO rule_last_days SELECT last_day, rule_id, COUNT(*) FROM rule_devices GROUP BY last_day, rule_id;
DELETE FROM tallies WHERE kind = 'rule_devices';

-- 0 for a rollout's rollback bundle until it is used.
ALTER TABLE bundles ADD COLUMN was_published BIGINT NOT NULL DEFAULT 1;
UPDATE bundles SET was_published = 0 WHERE pushed_at >= (SELECT MIN(at) FROM audit)
    AND serial || '' NOT IN (SELECT target FROM audit WHERE action = 'bundle.push');

-- When each pause ran. An empty user or device stands for all.
CREATE TABLE pause_spans (
    id TEXT PRIMARY KEY,
    rule_id TEXT NOT NULL,
    username TEXT NOT NULL,
    device_id TEXT NOT NULL,
    began BIGINT NOT NULL,
    ended BIGINT NOT NULL
);
CREATE INDEX pause_spans_by_rule ON pause_spans (rule_id, ended);

-- Rosters that are not in force, as JSON: uploads that wait to be confirmed, and the one that was last replaced.
CREATE TABLE spare_rosters (id TEXT PRIMARY KEY, at BIGINT NOT NULL, actor TEXT NOT NULL, body TEXT NOT NULL);

-- Devices have new facets. The sweep works through the ids after this one, which is before any.
INSERT INTO settings SELECT 'relist_after', '!' WHERE EXISTS (SELECT 1 FROM devices);

-- Like `trend`, for each group.
CREATE TABLE group_trend (
    day BIGINT NOT NULL,
    name TEXT NOT NULL,
    protected BIGINT NOT NULL,
    devices BIGINT NOT NULL,
    PRIMARY KEY (day, name)
) WITHOUT ROWID;

-- When a device first had the facet; 0 if that was under an earlier release.
ALTER TABLE tallies ADD COLUMN first_day BIGINT NOT NULL DEFAULT 0;

-- Findings that a chat channel has just been told of, with how often each has been seen since and its latest line.
CREATE TABLE output_repeats (
    output TEXT NOT NULL,
    likeness TEXT NOT NULL,
    ends BIGINT NOT NULL,
    seen BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (output, likeness)
);
