-- A browser that has signed in. It may do what its token may, for as long as both last.
CREATE TABLE sessions (
    sha256     text COLLATE "C" PRIMARY KEY, -- of its cookie and its key together
    token_id   integer NOT NULL REFERENCES tokens ON DELETE CASCADE,
    expires_at timestamptz NOT NULL
);
CREATE INDEX ON sessions (token_id, expires_at);
CREATE INDEX ON sessions (expires_at);
