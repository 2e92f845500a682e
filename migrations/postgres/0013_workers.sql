-- Lists of names are JSON, and an empty one stands for all.
CREATE TABLE pools (
    name         TEXT PRIMARY KEY,
    services     TEXT NOT NULL,
    environments TEXT NOT NULL
);
INSERT INTO pools (name, services, environments) VALUES ('default', '[]', '[]');
ALTER TABLE workspaces ADD COLUMN pool TEXT NOT NULL DEFAULT 'default';

CREATE TABLE pool_tokens (
    id         TEXT PRIMARY KEY,
    pool       TEXT NOT NULL REFERENCES pools (name) ON DELETE CASCADE,
    digest     TEXT NOT NULL UNIQUE,
    created_by TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- Servers are here too. The id is what a run has as its holder.
CREATE TABLE workers (
    id          TEXT PRIMARY KEY,
    pool        TEXT NOT NULL REFERENCES pools (name) ON DELETE CASCADE,
    name        TEXT NOT NULL,
    kind        TEXT NOT NULL,
    slots       BIGINT NOT NULL,
    draining    BOOLEAN NOT NULL,
    seen_at     BIGINT NOT NULL,
    alive_until BIGINT NOT NULL
);

-- A run's newest phase on another machine. It is reserved with a ticket, and begun by trading that for a key.
CREATE TABLE assignments (
    run_id         TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    worker_id      TEXT NOT NULL,
    pool           TEXT NOT NULL,
    ticket_digest  TEXT NOT NULL UNIQUE,
    -- NULL once it has begun. The next two are NULL until then.
    reserved_until BIGINT,
    key_digest     TEXT UNIQUE,
    claim          BIGINT,
    -- How many reports are stored.
    reports        BIGINT NOT NULL DEFAULT 0,
    -- The secrets of other states that the run was shown, and how many of them its worker masks.
    sealed_secrets BYTEA,
    secrets_known  BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX assignments_reserved ON assignments (reserved_until);

-- The service with the lowest turn has waited longest for a worker.
CREATE TABLE queue_shares (
    service   TEXT PRIMARY KEY REFERENCES services (id) ON DELETE CASCADE,
    turn      BIGINT NOT NULL DEFAULT 0,
    most_runs BIGINT
);

-- The whole log of a run that has ended, in place of its rows in run_logs.
ALTER TABLE runs ADD COLUMN log_blob TEXT;
ALTER TABLE runs ADD COLUMN log_expired BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN plan_expired BOOLEAN NOT NULL DEFAULT FALSE;

-- Deleted blobs whose chunks may still be in the bucket.
CREATE TABLE blob_tombstones (
    id         TEXT PRIMARY KEY,
    chunks     BIGINT NOT NULL,
    deleted_at BIGINT NOT NULL
);

-- During a rotation: the data keys once more, under the next master key.
CREATE TABLE next_data_keys (
    id         BIGINT PRIMARY KEY,
    wrapped    BYTEA NOT NULL,
    created_at BIGINT NOT NULL
);

-- Lockhouse is in managed mode once it has an emergency admin.
ALTER TABLE users ADD COLUMN emergency BOOLEAN NOT NULL DEFAULT FALSE;
-- Both in lower case: the identity that will take a local account over, and the local name that it had then.
ALTER TABLE users ADD COLUMN awaited_name TEXT;
ALTER TABLE users ADD COLUMN former_name TEXT;
CREATE UNIQUE INDEX users_by_awaited_name ON users (awaited_name);
CREATE UNIQUE INDEX users_by_former_name ON users (former_name);
