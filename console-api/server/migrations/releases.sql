-- The releases on offer. Part 0 is the signed manifest, and the rest are the archive's base64.
CREATE TABLE release_parts (
    id TEXT NOT NULL,
    part BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (id, part)
);
