-- When somebody could change a service by hand. The id is that of an access request or an operation.
CREATE TABLE interventions (
    id       TEXT PRIMARY KEY,
    service  TEXT NOT NULL REFERENCES services (id),
    kind     TEXT NOT NULL,
    person   TEXT NOT NULL,
    what     TEXT NOT NULL,
    reason   TEXT NOT NULL,
    began_at BIGINT NOT NULL,
    ended_at BIGINT
);
CREATE INDEX interventions_by_service ON interventions (service, ended_at);

CREATE TABLE drift (
    workspace_id    TEXT PRIMARY KEY REFERENCES workspaces (id) ON DELETE CASCADE,
    due_at          BIGINT,
    run_id          TEXT,
    has_failed      BOOLEAN NOT NULL,
    checked_at      BIGINT,
    clean_at        BIGINT NOT NULL,
    found_at        BIGINT,
    drifted         BIGINT NOT NULL,
    not_applied     BIGINT NOT NULL,
    sealed_findings BLOB,
    -- Digests of the drift that people were last told of, and that the workspace last acted on by itself.
    told            TEXT NOT NULL,
    acted           TEXT NOT NULL
);

-- Values on which code and reality have come to agree since a state version was written.
CREATE TABLE settled_values (
    workspace_id  TEXT PRIMARY KEY REFERENCES workspaces (id) ON DELETE CASCADE,
    state_version BIGINT NOT NULL,
    sealed        BLOB NOT NULL
);

CREATE TABLE resource_types (
    workspace_id TEXT PRIMARY KEY REFERENCES workspaces (id) ON DELETE CASCADE,
    names        TEXT NOT NULL
);

CREATE TABLE proposals (
    id             TEXT PRIMARY KEY,
    workspace_id   TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    kind           TEXT NOT NULL,
    status         TEXT NOT NULL,
    sealed_request BLOB NOT NULL,
    author_id      TEXT REFERENCES users (id),
    author         TEXT NOT NULL,
    created_at     BIGINT NOT NULL,
    run_id         TEXT NOT NULL,
    sealed_content BLOB,
    -- The ids of its interventions, with spaces between them.
    leads          TEXT NOT NULL,
    pushed         TEXT,
    pull_url       TEXT,
    is_current     BOOLEAN NOT NULL,
    note           TEXT NOT NULL,
    merge_run_id   TEXT,
    ended_by       TEXT,
    updated_at     BIGINT NOT NULL
);
CREATE INDEX proposals_by_workspace ON proposals (workspace_id, created_at);
CREATE INDEX proposals_by_status ON proposals (status);
