ALTER TABLE workspaces ADD COLUMN tags TEXT NOT NULL DEFAULT '[]';
ALTER TABLE workspaces ADD COLUMN state_only BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE workspaces ADD COLUMN state_readers TEXT NOT NULL DEFAULT '[]';
ALTER TABLE workspaces ADD COLUMN managed_by TEXT;

-- Chosen by the client, so that a repeated request starts no second run.
ALTER TABLE runs ADD COLUMN key TEXT;
CREATE UNIQUE INDEX runs_by_key ON runs (workspace_id, key);
ALTER TABLE runs ADD COLUMN sealed_variables BYTEA;
ALTER TABLE runs ADD COLUMN has_changes BOOLEAN;
-- The size of the log when the run was confirmed.
ALTER TABLE runs ADD COLUMN apply_log_start BIGINT;

-- An archive that nothing keeps is deleted after a day, and its row with it.
CREATE TABLE uploads (
    id           TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    purpose      TEXT NOT NULL,
    starts_run   BOOLEAN NOT NULL,
    blob_id      TEXT REFERENCES blobs (id) ON DELETE CASCADE,
    problem      TEXT,
    author_id    TEXT NOT NULL REFERENCES users (id),
    created_at   BIGINT NOT NULL
);
CREATE INDEX uploads_by_workspace ON uploads (workspace_id, created_at);
CREATE INDEX uploads_by_blob ON uploads (blob_id);

-- A person's lock. A run's lock is its status.
CREATE TABLE state_locks (
    workspace_id TEXT PRIMARY KEY REFERENCES workspaces (id) ON DELETE CASCADE,
    id           TEXT NOT NULL,
    user_id      TEXT NOT NULL REFERENCES users (id),
    who          TEXT NOT NULL,
    reason       TEXT NOT NULL,
    since        BIGINT NOT NULL
);

-- OAuth codes of `terraform login`.
CREATE TABLE login_codes (
    digest     TEXT PRIMARY KEY,
    user_id    TEXT NOT NULL REFERENCES users (id),
    challenge  TEXT NOT NULL,
    redirect   TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
