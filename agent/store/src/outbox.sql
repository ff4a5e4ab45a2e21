-- The records that the console is owed. 0.1.0 passes over this table, and goes by the note `shipped through`.

CREATE TABLE outbox (
    seq        INTEGER PRIMARY KEY,
    user       TEXT NOT NULL,
    urgent     INTEGER NOT NULL,            -- a finding, an answer, or an event that goes with a finding
    is_context INTEGER NOT NULL,            -- an event that is sent only because it goes with a finding
    lane       INTEGER NOT NULL DEFAULT 0,  -- 0: new; 1: was in an upload that was refused; 2: was refused by itself
    batch      INTEGER,                     -- after a refusal, the most records that its next upload may hold
    refusals   INTEGER NOT NULL DEFAULT 0   -- how often it was refused by itself
) STRICT;
CREATE INDEX outbox_in_turn ON outbox (lane, user, refusals, urgent DESC, seq);
