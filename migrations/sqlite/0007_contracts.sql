ALTER TABLE workspaces ADD COLUMN fabric TEXT;

CREATE TABLE contracts (
    id            TEXT PRIMARY KEY,
    environment   TEXT NOT NULL,
    -- Empty outside a fabric.
    fabric        TEXT NOT NULL,
    name          TEXT NOT NULL,
    workspace_id  TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    output        TEXT NOT NULL,
    version       BIGINT NOT NULL,
    value_version BIGINT NOT NULL,
    is_sensitive  BOOLEAN NOT NULL,
    deprecated    TEXT,
    readers       TEXT,
    broken_by     TEXT,
    waiver        TEXT,
    outside_locks TEXT NOT NULL,
    updated_at    BIGINT NOT NULL
);
CREATE UNIQUE INDEX contracts_by_name ON contracts (environment, fabric, name);
CREATE INDEX contracts_by_workspace ON contracts (workspace_id);

CREATE TABLE contract_versions (
    contract_id  TEXT NOT NULL REFERENCES contracts (id) ON DELETE CASCADE,
    number       BIGINT NOT NULL,
    changes      TEXT NOT NULL,
    sealed       BLOB NOT NULL,
    run_id       TEXT NOT NULL,
    published_by TEXT NOT NULL,
    published_at BIGINT NOT NULL,
    PRIMARY KEY (contract_id, number)
);

CREATE TABLE contract_locks (
    contract_id  TEXT NOT NULL REFERENCES contracts (id) ON DELETE CASCADE,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    version      BIGINT NOT NULL,
    taken_by     TEXT NOT NULL,
    taken_at     BIGINT NOT NULL,
    PRIMARY KEY (contract_id, workspace_id)
);
CREATE INDEX contract_locks_by_workspace ON contract_locks (workspace_id);

-- What a workspace's applied code reads. It has patterns if a contract that is yet to be published could match.
CREATE TABLE contract_consumers (
    workspace_id TEXT PRIMARY KEY REFERENCES workspaces (id) ON DELETE CASCADE,
    patterns     TEXT,
    sealed_reads BLOB NOT NULL
);

-- Consumers that have yet to take a change. One without a run waits for its turn.
CREATE TABLE contract_wakeups (
    workspace_id TEXT PRIMARY KEY REFERENCES workspaces (id) ON DELETE CASCADE,
    reason       TEXT NOT NULL,
    run_id       TEXT
);

CREATE TABLE run_contracts (
    run_id   TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    findings TEXT NOT NULL,
    -- Erased when the run ends.
    sealed   BLOB
);

-- What Lockhouse has written to a mirror, or is about to. It removes nothing else.
CREATE TABLE mirrored_entries (
    mirror TEXT NOT NULL,
    path   TEXT NOT NULL,
    stamp  TEXT NOT NULL,
    PRIMARY KEY (mirror, path)
);
