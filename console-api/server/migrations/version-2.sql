-- From the database of release 0.1.0 to that of 0.2.0.

-- Links that sign a browser in once.
CREATE TABLE sign_in_links (
    hash TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
