-- Hosts ----------------------------------------------------------------------------------------------------------

-- One run of a whole-host sampler.
CREATE TABLE samplers (
    id        text COLLATE "C" PRIMARY KEY,
    host      text NOT NULL,
    first_at  timestamptz NOT NULL DEFAULT now(),
    last_at   timestamptz NOT NULL DEFAULT now(),
    silent_at timestamptz NOT NULL, -- when it counts as gone, unless it is heard from again
    heartbeat jsonb NOT NULL,
    services  jsonb NOT NULL        -- {name: the Unix time at which it was last listed}
);
CREATE INDEX ON samplers (host);

CREATE TABLE host_readings (
    host     text NOT NULL, -- cut to 255 characters
    taken_at timestamptz NOT NULL,
    readings jsonb NOT NULL
);
CREATE INDEX ON host_readings (host, taken_at);
CREATE INDEX ON host_readings (taken_at);

-- Orders, which users know as profiling jobs ---------------------------------------------------------------------

CREATE TABLE orders (
    id           bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    owner_id     integer NOT NULL REFERENCES owners,
    request      jsonb NOT NULL,
    created_at   timestamptz NOT NULL DEFAULT now(),
    cancelled_at timestamptz
);

CREATE TABLE order_hosts (
    order_id bigint NOT NULL REFERENCES orders ON DELETE CASCADE,
    sampler  text COLLATE "C" NOT NULL,
    host     text NOT NULL,
    state    text NOT NULL CHECK (state IN ('waiting', 'starting', 'running', 'done', 'cancelled', 'failed')),
    start_by timestamptz NOT NULL, -- a host that comes back later is not sent the order
    report   jsonb NOT NULL DEFAULT '{}',
    PRIMARY KEY (order_id, sampler)
);
CREATE INDEX ON order_hosts (sampler) WHERE state IN ('waiting', 'starting', 'running');

CREATE VIEW order_progress AS
    SELECT order_id, h.host, sampler, report,
        CASE WHEN state IN ('waiting', 'starting', 'running') AND (silent_at > now()) IS NOT true THEN 'lost'
             ELSE state END AS state
    FROM order_hosts h LEFT JOIN samplers s ON s.id = sampler;

-- Binaries from hosts --------------------------------------------------------------------------------------------

-- This owner's debug sets are what samplers uploaded. It has no tokens, and only stacks look at its sets.
INSERT INTO owners VALUES (-2, 'hosts');

CREATE TABLE host_binaries (
    build_id text COLLATE "C" PRIMARY KEY,
    sampler  text,                      -- the one that was last asked for it
    asks     integer NOT NULL DEFAULT 0,
    ask_at   timestamptz NOT NULL DEFAULT now(), -- when another may be asked
    seen_at  timestamptz NOT NULL DEFAULT now()
);
