-- What agents load: MCP servers, skills, plugins and hooks.

-- One row for each version and content of a thing. `name` and `source` are as the first device had them.
-- The three counts are of devices. `last_changed` is when one of them last changed.
CREATE TABLE items (
    id BIGINT PRIMARY KEY,
    family BIGINT NOT NULL,
    kind TEXT NOT NULL,
    target TEXT NOT NULL,
    plugin TEXT NOT NULL,
    version TEXT NOT NULL,
    digest TEXT NOT NULL,
    name TEXT NOT NULL,
    source TEXT NOT NULL,
    search TEXT NOT NULL,
    first_seen BIGINT NOT NULL,
    last_changed BIGINT NOT NULL,
    devices BIGINT NOT NULL,
    approved BIGINT NOT NULL,
    unapproved BIGINT NOT NULL
) WITH ROOM;
CREATE INDEX items_by_devices ON items (devices, id);
CREATE INDEX items_by_first_seen ON items (first_seen, id);
CREATE INDEX items_by_family ON items (family);

-- The things that the fleet has had, in any version. One that is not here is new.
CREATE TABLE item_families (id BIGINT PRIMARY KEY, first_seen BIGINT NOT NULL) WITHOUT ROWID;

CREATE TABLE item_devices (
    item BIGINT NOT NULL,
    device_id TEXT NOT NULL,
    since BIGINT NOT NULL,
    PRIMARY KEY (item, device_id)
) WITHOUT ROWID;

-- As JSON: each item of the device, with who has it for which agent, and under what name.
CREATE TABLE inventories (device_id TEXT PRIMARY KEY, uses TEXT NOT NULL);
