CREATE TABLE workspaces (
    id                      TEXT PRIMARY KEY,
    name                    TEXT NOT NULL UNIQUE,
    service                 TEXT NOT NULL REFERENCES services (id),
    environment             TEXT NOT NULL REFERENCES environments (name),
    description             TEXT NOT NULL,
    repo                    TEXT NOT NULL,
    branch                  TEXT,
    dir                     TEXT NOT NULL,
    credential_kind         TEXT,
    sealed_credential       BYTEA,
    engine                  TEXT,
    engine_version          TEXT,
    require_other_confirmer BOOLEAN NOT NULL,
    timeout                 BIGINT,
    starts_empty            BOOLEAN NOT NULL,
    settings_version        BIGINT NOT NULL,
    variables_version       BIGINT NOT NULL,
    policies_version        BIGINT NOT NULL DEFAULT 0,
    automation              TEXT NOT NULL,
    -- NULL unless it is a sandbox.
    sandbox                 TEXT,
    -- Sensitive values that variables once had. Old states still hold them, so they are still masked.
    sealed_past_secrets     BYTEA,
    created_by              TEXT NOT NULL,
    created_at              BIGINT NOT NULL
);
CREATE INDEX workspaces_by_service ON workspaces (service, name);

CREATE TABLE variables (
    workspace_id TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    kind         TEXT NOT NULL,
    key          TEXT NOT NULL,
    sealed       BYTEA NOT NULL,
    hcl          BOOLEAN NOT NULL,
    sensitive    BOOLEAN NOT NULL,
    updated_by   TEXT NOT NULL,
    updated_at   BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, kind, key)
);

CREATE TABLE runs (
    seq                     BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id                      TEXT NOT NULL UNIQUE,
    workspace_id            TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    status                  TEXT NOT NULL,
    options                 TEXT NOT NULL,
    plan_only               BOOLEAN NOT NULL,
    require_other_confirmer BOOLEAN NOT NULL,
    cause                   TEXT NOT NULL,
    pull_id                 TEXT,
    -- NULL when no account stands behind the run.
    author_id               TEXT REFERENCES users (id),
    author                  TEXT NOT NULL,
    created_at              BIGINT NOT NULL,
    -- What the plan was made from.
    basis                   TEXT,
    git_commit              TEXT,
    plan_started_at         BIGINT,
    plan_ended_at           BIGINT,
    counts                  TEXT,
    summary_blob            TEXT,
    bundle_blob             TEXT,
    json_blob               TEXT,
    code_blob               TEXT,
    verdicts_blob           TEXT,
    policy                  TEXT,
    plan_digest             TEXT,
    code                    TEXT,
    confirmation            TEXT,
    apply_started_at        BIGINT,
    -- Who canceled or discarded the run.
    stop                    TEXT,
    superseded_by           TEXT,
    ended_at                BIGINT,
    sealed_failure          BYTEA,
    resolution              TEXT,
    claim                   BIGINT NOT NULL DEFAULT 0,
    holder                  TEXT,
    collector               TEXT,
    leased_until            BIGINT,
    token_digest            TEXT UNIQUE,
    log_size                BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX runs_by_workspace ON runs (workspace_id, seq);
CREATE INDEX runs_by_pull ON runs (pull_id, seq);
CREATE INDEX runs_by_status ON runs (status, workspace_id);

CREATE TABLE run_logs (
    run_id       TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    start_offset BIGINT NOT NULL,
    end_offset   BIGINT NOT NULL,
    sealed       BYTEA NOT NULL,
    PRIMARY KEY (run_id, end_offset)
);

-- What an apply said about its resources. A killed engine saves no state, so this is all there is then.
CREATE TABLE run_resources (
    seq    BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    sealed BYTEA NOT NULL
);
CREATE INDEX run_resources_by_run ON run_resources (run_id, seq);

-- Append-only. The current state is the highest number whose origin is not 'recovery'.
CREATE TABLE state_versions (
    workspace_id   TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    number         BIGINT NOT NULL,
    origin         TEXT NOT NULL,
    lineage        TEXT NOT NULL,
    serial         BIGINT NOT NULL,
    engine_version TEXT NOT NULL,
    resource_count BIGINT NOT NULL,
    opaque         BOOLEAN NOT NULL,
    blob_id        TEXT NOT NULL REFERENCES blobs (id),
    size           BIGINT NOT NULL,
    sha256         TEXT NOT NULL,
    run_id         TEXT,
    restored_from  BIGINT,
    created_by     TEXT NOT NULL,
    created_at     BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, number)
);
