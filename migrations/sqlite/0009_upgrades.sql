-- A merged upgrade. While it is pending, the workspace starts no run.
CREATE TABLE upgrades (
    proposal_id   TEXT PRIMARY KEY,
    workspace_id  TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    step          TEXT NOT NULL,
    migration     TEXT NOT NULL,
    status        TEXT NOT NULL,
    -- What a rollback returns to.
    engine_before TEXT,
    state_before  BIGINT,
    state_after   BIGINT,
    merged_by     TEXT NOT NULL,
    merged_at     BIGINT NOT NULL
);
CREATE INDEX upgrades_by_workspace ON upgrades (workspace_id, status);

CREATE TABLE campaigns (
    id         TEXT PRIMARY KEY,
    target     TEXT NOT NULL,
    merges     BOOLEAN NOT NULL,
    status     TEXT NOT NULL,
    author_id  TEXT NOT NULL REFERENCES users (id),
    author     TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    look_at    BIGINT NOT NULL
);

CREATE TABLE campaign_members (
    campaign_id  TEXT NOT NULL REFERENCES campaigns (id) ON DELETE CASCADE,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    batch        BIGINT NOT NULL,
    is_test      BOOLEAN NOT NULL,
    status       TEXT NOT NULL,
    note         TEXT NOT NULL,
    proposal_id  TEXT,
    attempts     BIGINT NOT NULL,
    -- Something has happened that its status does not show yet.
    has_news     BOOLEAN NOT NULL,
    PRIMARY KEY (campaign_id, workspace_id)
);
CREATE INDEX campaign_members_by_workspace ON campaign_members (workspace_id);
