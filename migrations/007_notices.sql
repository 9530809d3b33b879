-- Why a runtime on a host shows only native frames. A sampler repeats it in every window for as long as it holds.
CREATE TABLE notices (
    host    text NOT NULL, -- cut to 100 characters
    text    text NOT NULL, -- cut to 500
    last_at timestamptz NOT NULL,
    PRIMARY KEY (host, text)
);
