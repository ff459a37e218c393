CREATE TABLE runs (
    id          INTEGER PRIMARY KEY,
    run_id      TEXT NOT NULL UNIQUE,
    kind        TEXT NOT NULL,
    plan        TEXT NOT NULL,
    agent       TEXT NOT NULL,
    started_at  TEXT NOT NULL,
    duration_ms INTEGER NOT NULL,
    passed      INTEGER NOT NULL,
    failed      INTEGER NOT NULL,
    not_run     INTEGER NOT NULL,
    exit_code   INTEGER
);

CREATE TABLE tests (
    id       INTEGER PRIMARY KEY,
    kind     TEXT NOT NULL,
    suite    TEXT NOT NULL,
    -- The test's own id, or a hash of its text where it has none.
    identity TEXT NOT NULL,
    test_id  TEXT NOT NULL,
    name     TEXT NOT NULL,
    UNIQUE (kind, suite, identity)
);

-- Only the runs that say something of the test: none in which the agent broke or files changed.
CREATE TABLE results (
    test        INTEGER NOT NULL,
    run         INTEGER NOT NULL,
    -- 0 failed, 1 passed, 2 passed on a retry.
    mark        INTEGER NOT NULL,
    duration_ms INTEGER NOT NULL,
    PRIMARY KEY (test, run)
) WITHOUT ROWID;

CREATE TABLE attempts (
    run         INTEGER NOT NULL,
    test        INTEGER NOT NULL,
    attempt     INTEGER NOT NULL,
    status      TEXT NOT NULL,
    reason      TEXT,
    exit_code   INTEGER,
    duration_ms INTEGER NOT NULL,
    PRIMARY KEY (run, test, attempt)
) WITHOUT ROWID;
