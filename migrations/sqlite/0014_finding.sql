CREATE INDEX runs_by_time ON runs (created_at);
CREATE INDEX runs_by_workspace_and_time ON runs (workspace_id, created_at);
CREATE INDEX runs_failed ON runs (status, created_at) WHERE status = 'failed';
CREATE INDEX runs_failed_by_workspace ON runs (status, workspace_id, created_at) WHERE status = 'failed';
CREATE INDEX runs_to_collect ON runs (collector) WHERE collector IS NOT NULL;
CREATE INDEX drift_open ON drift (found_at) WHERE drifted > 0;
CREATE INDEX drift_unsettled ON drift (workspace_id) WHERE has_failed OR drifted > 0 OR not_applied > 0;
CREATE INDEX workspaces_by_age ON workspaces (created_at DESC, name);
CREATE INDEX workspaces_that_are_sandboxes ON workspaces (service) WHERE sandbox IS NOT NULL;
CREATE INDEX audit_events_by_actor ON audit_events (actor, seq);

-- The resource addresses in each workspace's current state, for the search.
CREATE TABLE resource_lists (
    workspace_id TEXT PRIMARY KEY REFERENCES workspaces (id) ON DELETE CASCADE,
    digest       TEXT NOT NULL,
    sealed       BLOB NOT NULL
);

-- Keyed digests of the words in those addresses, so that no address is stored in the clear.
CREATE TABLE resource_words (
    digest       TEXT NOT NULL,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    PRIMARY KEY (digest, workspace_id)
);
CREATE INDEX resource_words_by_workspace ON resource_words (workspace_id);
