CREATE TABLE fabrics (
    id          TEXT PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE,
    environment TEXT NOT NULL REFERENCES environments (name),
    owner_id    TEXT NOT NULL REFERENCES users (id),
    owner       TEXT NOT NULL,
    -- Of its members, as JSON.
    services    TEXT NOT NULL,
    status      TEXT NOT NULL,
    aim         TEXT NOT NULL,
    is_stopped  BOOLEAN NOT NULL,
    revision    BIGINT NOT NULL,
    version     BIGINT NOT NULL,
    -- NULL unless it is ephemeral.
    lifetime    TEXT,
    -- The one-time destroy code, with whom and what it is for.
    offer       TEXT,
    created_at  BIGINT NOT NULL,
    started_at  BIGINT NOT NULL,
    ended_at    BIGINT
);

CREATE TABLE fabric_members (
    fabric_id    TEXT NOT NULL REFERENCES fabrics (id) ON DELETE CASCADE,
    name         TEXT NOT NULL,
    service      TEXT NOT NULL REFERENCES services (id),
    -- NULL until someone who manages the service has accepted the member.
    workspace_id TEXT UNIQUE REFERENCES workspaces (id) ON DELETE SET NULL,
    needs        TEXT NOT NULL,
    outlives     TEXT NOT NULL,
    git_commit   TEXT NOT NULL,
    status       TEXT NOT NULL,
    is_due       BOOLEAN NOT NULL,
    is_pending   BOOLEAN NOT NULL,
    is_removed   BOOLEAN NOT NULL,
    unmet        BIGINT NOT NULL,
    urgency      BIGINT NOT NULL,
    sponsor_id   TEXT REFERENCES users (id),
    auto_confirm BOOLEAN NOT NULL,
    run_id       TEXT,
    took         BIGINT,
    problem      TEXT,
    version      BIGINT NOT NULL,
    PRIMARY KEY (fabric_id, name)
);
CREATE INDEX fabric_members_by_status ON fabric_members (fabric_id, status);
CREATE INDEX fabric_members_by_version ON fabric_members (fabric_id, version);

-- What the file says about a member, and what its workspace was last given.
CREATE TABLE fabric_definitions (
    fabric_id     TEXT NOT NULL,
    member        TEXT NOT NULL,
    sealed_wanted BYTEA NOT NULL,
    sealed_given  BYTEA,
    PRIMARY KEY (fabric_id, member),
    FOREIGN KEY (fabric_id, member) REFERENCES fabric_members (fabric_id, name) ON DELETE CASCADE
);

-- The order of the present build or teardown: the follower starts once the leader is done.
CREATE TABLE fabric_links (
    fabric_id TEXT NOT NULL REFERENCES fabrics (id) ON DELETE CASCADE,
    leader    TEXT NOT NULL,
    follower  TEXT NOT NULL,
    PRIMARY KEY (fabric_id, leader, follower)
);

-- The lowest goes first. The index spares a worker from reading the whole queue for each run.
ALTER TABLE runs ADD COLUMN priority BIGINT NOT NULL DEFAULT 0;
UPDATE runs SET priority = 1 WHERE status IN ('queued', 'planning') AND cause = 'pull_request';
UPDATE runs SET priority = 3 WHERE status IN ('queued', 'planning') AND cause = 'drift_check' AND author_id IS NULL;
ALTER TABLE runs ADD COLUMN urgency BIGINT NOT NULL DEFAULT 0;
CREATE INDEX runs_in_line ON runs (status, priority, urgency DESC, seq);

CREATE INDEX workspaces_by_folded_name ON workspaces (LOWER(name));
