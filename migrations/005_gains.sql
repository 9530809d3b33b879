-- Benchmarks -----------------------------------------------------------------------------------------------------

-- With no build_id, it belongs to the first build of its release, once there is one.
CREATE TABLE benchmark_reports (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name_id     bigint NOT NULL REFERENCES names,
    build_id    text COLLATE "C",
    release     text,
    format      text NOT NULL,
    runs        integer NOT NULL,
    benchmarks  jsonb NOT NULL, -- [{"name", "unit", "higher_is_better", "runs"}]
    digest      text NOT NULL,  -- of the above, so that a file sent twice counts once
    reported_at timestamptz NOT NULL DEFAULT now(),
    UNIQUE (name_id, digest)
);

-- What can be compared: each build, and each release that has reports but no build.
CREATE FUNCTION contenders(name bigint)
RETURNS TABLE (key text, build_id text, release text, revision text, profile text, registered_at timestamptz,
               reports bigint[]) STABLE LANGUAGE sql AS $$
    WITH own AS (SELECT * FROM builds WHERE name_id = name),
    report AS (
        SELECT id, release, reported_at, coalesce(build_id,
            (SELECT build_id FROM own WHERE own.release = r.release ORDER BY id LIMIT 1)) AS build_id
        FROM benchmark_reports r WHERE name_id = name),
    of_build AS (SELECT build_id, array_agg(id ORDER BY id) AS ids FROM report GROUP BY 1)
    SELECT build_id, build_id, release, revision, profile, registered_at, coalesce(ids, '{}')
    FROM own LEFT JOIN of_build USING (build_id)
    UNION ALL
    SELECT 'release ' || release, NULL, release, NULL, NULL, min(reported_at), array_agg(id ORDER BY id)
    FROM report WHERE build_id IS NULL GROUP BY release
$$;

-- Work in production ---------------------------------------------------------------------------------------------

-- How a name's work is counted. Every change takes a new id, so that readings taken the old way are refused.
CREATE TABLE work_sources (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name_id  bigint NOT NULL UNIQUE REFERENCES names,
    unit     text NOT NULL, -- only work of one unit is compared
    settings jsonb NOT NULL
);

-- Where a source's function begins in each build, or why it cannot be counted there.
CREATE TABLE work_functions (
    source_id bigint NOT NULL REFERENCES work_sources ON DELETE CASCADE,
    build_id  text COLLATE "C" NOT NULL,
    address   bigint,
    problem   text,
    PRIMARY KEY (source_id, build_id)
);

CREATE TABLE work_problems (
    source_id bigint NOT NULL REFERENCES work_sources ON DELETE CASCADE,
    build_id  text COLLATE "C" NOT NULL,
    host      text COLLATE "C" NOT NULL,
    problem   text NOT NULL,
    noted_at  timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (source_id, build_id, host)
);

-- The last value of each pushed counter. Here and below, a time that is a number is a Unix time.
CREATE TABLE work_counters (
    source_id bigint NOT NULL REFERENCES work_sources ON DELETE CASCADE,
    host      text COLLATE "C" NOT NULL,
    instance  text COLLATE "C" NOT NULL,
    total     double precision NOT NULL,
    at        double precision NOT NULL,
    PRIMARY KEY (source_id, host, instance)
);

-- One build on one host, for ten minutes or, after a day, an hour. Pushed work may name no build, as ''.
CREATE TABLE work_periods (
    name_id         bigint NOT NULL,
    build_id        text COLLATE "C" NOT NULL,
    host            text COLLATE "C" NOT NULL,
    period          bigint NOT NULL, -- when it begins
    unit            text COLLATE "C" NOT NULL,
    holds           text COLLATE "C" NOT NULL CHECK (holds IN ('cpu', 'work', 'both')),
    cpu_model       text COLLATE "C" NOT NULL,
    since           double precision NOT NULL,
    until           double precision NOT NULL,
    seconds         double precision NOT NULL, -- that the readings cover
    cpu_seconds     double precision NOT NULL,
    work            double precision NOT NULL,
    probing_seconds double precision NOT NULL, -- what counting calls cost; not part of cpu_seconds
    -- These come from a few of its threads.
    cycles          double precision NOT NULL,
    instructions    double precision NOT NULL,
    icache_misses   double precision NOT NULL,
    branch_misses   double precision NOT NULL,
    PRIMARY KEY (name_id, build_id, host, period, unit, holds)
);

-- The CPU time of all hosts, of which work_periods keeps only some.
CREATE TABLE work_hours (
    name_id     bigint NOT NULL,
    build_id    text COLLATE "C" NOT NULL,
    hour        integer NOT NULL,
    cpu_seconds double precision NOT NULL,
    since       double precision NOT NULL,
    until       double precision NOT NULL,
    received_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (name_id, build_id, hour)
);

-- The hosts that stand for a build. Two builds that ran on the same hosts get the same choice.
CREATE FUNCTION work_hosts(name bigint, build text) RETURNS SETOF text STABLE LANGUAGE sql AS $$
    SELECT host FROM work_periods WHERE name_id = name AND build_id = build AND holds <> 'work'
    GROUP BY host ORDER BY max(period) / 86400 DESC, md5(host) LIMIT 100
$$;

-- Comparisons ----------------------------------------------------------------------------------------------------

-- The last result for two contenders. It outlives the periods and samples that it came from.
CREATE TABLE gain_records (
    name_id     bigint NOT NULL REFERENCES names,
    base        text NOT NULL,
    build       text NOT NULL,
    version     integer NOT NULL DEFAULT 1, -- of comparison's layout
    comparison  jsonb NOT NULL,
    computed_at timestamptz NOT NULL DEFAULT now(), -- of its production part
    PRIMARY KEY (name_id, build, base)
);
