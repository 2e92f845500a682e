CREATE TABLE modules (
    id                TEXT PRIMARY KEY,
    service           TEXT NOT NULL REFERENCES services (id),
    address           TEXT NOT NULL,
    -- In lower case, as engines compare addresses.
    folded_address    TEXT NOT NULL UNIQUE,
    repo              TEXT NOT NULL,
    dir               TEXT NOT NULL,
    tag_prefix        TEXT NOT NULL,
    sealed_credential BYTEA,
    added_by          TEXT NOT NULL,
    due_at            BIGINT NOT NULL,
    synced_at         BIGINT,
    error             TEXT,
    -- The tags that look like versions, and are not published as they stand.
    problems          TEXT NOT NULL
);

CREATE TABLE module_versions (
    module_id    TEXT NOT NULL REFERENCES modules (id) ON DELETE CASCADE,
    version      TEXT NOT NULL,
    tag          TEXT NOT NULL,
    git_commit   TEXT NOT NULL,
    blob_id      TEXT NOT NULL,
    size         BIGINT NOT NULL,
    sha256       TEXT NOT NULL,
    published_at BIGINT NOT NULL,
    contents     TEXT NOT NULL,
    PRIMARY KEY (module_id, version)
);

-- What a run that may yet apply has fetched.
CREATE TABLE module_downloads (
    run_id    TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    module_id TEXT NOT NULL REFERENCES modules (id) ON DELETE CASCADE,
    version   TEXT NOT NULL,
    PRIMARY KEY (run_id, module_id, version)
);

-- What a workspace's applied code calls.
CREATE TABLE module_uses (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    module_id    TEXT NOT NULL REFERENCES modules (id) ON DELETE CASCADE,
    version      TEXT NOT NULL,
    run_id       TEXT NOT NULL,
    applied_at   BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, module_id, version)
);
CREATE INDEX module_uses_by_module ON module_uses (module_id);
