-- Replicas and their blob store -----------------------------------------------------------------------------------

-- One row, whose id the blob store holds too. A backup leaves it out, so that what is restored is a new installation.
CREATE TABLE installation (
    is_only   boolean PRIMARY KEY DEFAULT true CHECK (is_only),
    id        uuid NOT NULL DEFAULT gen_random_uuid(),
    is_marked boolean NOT NULL DEFAULT false
);

-- If PostgreSQL's clock is set back, this tells which jobs were timed by the old one.
ALTER TABLE jobs ADD timed_at timestamptz NOT NULL DEFAULT now();
CREATE FUNCTION note_timing() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.timed_at := now();
    RETURN NEW;
END $$;
CREATE TRIGGER timed BEFORE UPDATE ON jobs FOR EACH ROW
    WHEN (coalesce(OLD.leased_until, OLD.run_at) <> coalesce(NEW.leased_until, NEW.run_at)) EXECUTE FUNCTION note_timing();

-- Uploaded files that wait for the index job, and then its answer, for the request that waits on some replica.
CREATE TABLE index_requests (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    build_id   text NOT NULL,
    owner_id   integer NOT NULL REFERENCES owners,
    files      jsonb NOT NULL,
    outcome    jsonb, -- {"stored"} or {"error"}
    created_at timestamptz NOT NULL DEFAULT now()
);

-- Garbage --------------------------------------------------------------------------------------------------------

CREATE FUNCTION profile_key(digest text) RETURNS text IMMUTABLE LANGUAGE sql AS $$
    SELECT 'profiles/' || left(digest, 2) || '/' || digest
$$;
CREATE INDEX ON version_files ((profile_key(digest)) COLLATE "C");
CREATE INDEX ON versions ((profile_key(model)) COLLATE "C");
CREATE INDEX ON debug_sets (folder COLLATE "C");

-- Every blob, or folder of debug files, that a row refers to: what the collector spares and a backup copies. Each
-- source has a trigger below, and its folder is in storage/garbage.c.
CREATE VIEW used_blobs (key) AS
    SELECT blob COLLATE "C" FROM arrivals
    UNION ALL SELECT blob COLLATE "C" FROM pieces
    UNION ALL SELECT folder COLLATE "C" FROM debug_sets
    UNION ALL SELECT profile_key(digest) COLLATE "C" FROM version_files
    UNION ALL SELECT profile_key(model) COLLATE "C" FROM versions WHERE model IS NOT NULL;

-- Keys that were in the store while no row referred to them. A doomed one stays a week after its blob has gone.
CREATE TABLE garbage (
    key      text COLLATE "C" PRIMARY KEY,
    state    text NOT NULL DEFAULT 'suspect' CHECK (state IN ('suspect', 'doomed', 'removed')),
    found_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON garbage (state);

-- A key is doomed only under the exclusive form of this lock, so either the collector sees a writer's row or the writer
-- sees the doom. However long a writer stalls between its blob and its row, no row comes to refer to nothing.
CREATE FUNCTION garbage_lock(key text) RETURNS bigint IMMUTABLE LANGUAGE sql AS $$
    SELECT 7460100000::bigint + (hashtext(key) & 63)
$$;
CREATE FUNCTION is_doomed(wanted text) RETURNS boolean VOLATILE LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(garbage_lock(wanted));
    RETURN EXISTS (SELECT FROM garbage WHERE key = wanted COLLATE "C" AND state <> 'suspect');
END $$;
CREATE FUNCTION refuse_doomed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE serialization_failure USING MESSAGE = 'the upload stalled for so long that it was taken for garbage';
END $$;

CREATE TRIGGER keeps_blob BEFORE INSERT ON arrivals
    FOR EACH ROW WHEN (is_doomed(NEW.blob)) EXECUTE FUNCTION refuse_doomed();
-- A batch's blob passes from arrivals to pieces within one transaction.
CREATE TRIGGER keeps_blob BEFORE INSERT OR UPDATE OF blob ON pieces
    FOR EACH ROW WHEN (NEW.tier <> 'batches' AND is_doomed(NEW.blob)) EXECUTE FUNCTION refuse_doomed();
CREATE TRIGGER keeps_blob BEFORE INSERT ON debug_sets
    FOR EACH ROW WHEN (is_doomed(NEW.folder)) EXECUTE FUNCTION refuse_doomed();
CREATE TRIGGER keeps_blob BEFORE INSERT ON version_files
    FOR EACH ROW WHEN (is_doomed(profile_key(NEW.digest))) EXECUTE FUNCTION refuse_doomed();
CREATE TRIGGER keeps_blob BEFORE INSERT ON versions
    FOR EACH ROW WHEN (is_doomed(profile_key(NEW.model))) EXECUTE FUNCTION refuse_doomed();
