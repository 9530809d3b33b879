-- Who may see what, as docs/security.md describes it.

ALTER TABLE owners
    ADD services   jsonb NOT NULL DEFAULT '[]', -- patterns; "*" is the whole fleet
    ADD is_trusted boolean NOT NULL DEFAULT false;
UPDATE owners SET services = '["*"]', is_trusted = true WHERE id = 1;
-- Owner 0 holds only what public debuginfod servers gave.
INSERT INTO owners VALUES (-3, 'private debuginfod');

ALTER TABLE tokens ADD expires_at timestamptz;
CREATE INDEX ON tokens (expires_at);
CREATE VIEW live_tokens AS SELECT * FROM tokens WHERE revoked_at IS NULL AND (expires_at > now()) IS NOT false;

-- Servers keep the tokens in memory, and read them again when this changes.
CREATE TABLE access_version (version uuid NOT NULL);
INSERT INTO access_version VALUES (gen_random_uuid());
CREATE FUNCTION renew_access_version() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN UPDATE access_version SET version = gen_random_uuid(); RETURN NULL; END
$$;
CREATE TRIGGER renew BEFORE INSERT OR UPDATE OR DELETE ON tokens EXECUTE FUNCTION renew_access_version();
CREATE TRIGGER renew BEFORE INSERT OR UPDATE OR DELETE ON owners EXECUTE FUNCTION renew_access_version();

-- Rows are only ever added, each in the transaction of its change.
CREATE TABLE audit (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at       timestamptz NOT NULL DEFAULT now(),
    token_id integer REFERENCES tokens,          -- null for the server itself
    action   text NOT NULL,
    owner_id integer NOT NULL REFERENCES owners, -- of the subject
    subject  text NOT NULL,
    details  jsonb NOT NULL
);
CREATE INDEX ON audit (owner_id, id);
CREATE INDEX ON audit (subject, id);

-- Builds ---------------------------------------------------------------------------------------------------------

-- The owners who have registered a build, or still have files of it. There is one, unless an admin shared it.
CREATE FUNCTION build_holders(build text) RETURNS SETOF integer STABLE LANGUAGE sql AS $$
    SELECT n.owner_id FROM builds b JOIN names n ON n.id = b.name_id WHERE b.build_id = build
    UNION ALL SELECT owner_id FROM debug_sets WHERE build_id = build AND owner_id > 0
$$;

CREATE FUNCTION is_trusted(owner integer) RETURNS boolean STABLE LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM owners o WHERE id = owner AND o.is_trusted)
$$;

-- Whether an owner may have a build's samples. PL/pgSQL keeps these from being planned where they are not reached.
CREATE FUNCTION may_use_build(build text, owner integer) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
    BEGIN RETURN coalesce((SELECT bool_or(holder = owner) FROM build_holders(build) holder), is_trusted(owner)); END
$$;

CREATE FUNCTION may_use_private_files(build text, owner integer) RETURNS boolean STABLE LANGUAGE plpgsql AS $$
    BEGIN RETURN is_trusted(owner) AND may_use_build(build, owner); END
$$;

-- A null owner is an admin. Owner -2 stands for stacks, which may be named from what hosts and upstreams gave.
CREATE FUNCTION may_read_set(build text, holder integer, owner integer) RETURNS boolean STABLE LANGUAGE sql AS $$
    SELECT CASE WHEN owner IS NULL THEN holder <> -2 WHEN holder IN (owner, 0) THEN true
                WHEN holder = -3 THEN owner = -2 OR may_use_private_files(build, owner) ELSE false END
$$;

-- An owner's own files come first if they can give profiles.
CREATE FUNCTION best_debug_set(build text, owner integer) RETURNS SETOF debug_sets STABLE LANGUAGE sql AS $$
    SELECT * FROM debug_sets WHERE build_id = build AND may_read_set(build, owner_id, owner)
    ORDER BY owner_id > 0 AND flavor IS NOT NULL DESC, richness DESC, owner_id DESC LIMIT 1
$$;

-- Registered builds whose debug info is missing, too poor or incomplete.
CREATE VIEW wanting_builds AS
    SELECT DISTINCT b.build_id
    FROM live_builds b JOIN names n ON n.id = b.name_id LEFT JOIN best_debug_set(b.build_id, n.owner_id) d ON true
    WHERE d.flavor IS NULL OR d.lacks_alt;

-- Nobody's, and seen only in the system's own directories.
CREATE FUNCTION is_system_build(build text) RETURNS boolean STABLE LANGUAGE sql AS $$
    SELECT NOT EXISTS (SELECT FROM build_holders(build)) AND coalesce(
        (SELECT bool_and(path ~ '^(/usr)?/(s?bin|lib(32|64|exec)?)/') FROM build_totals WHERE build_id = build), false)
$$;
