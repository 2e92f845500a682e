CREATE TABLE variable_sets (
    id          TEXT PRIMARY KEY,
    name        TEXT NOT NULL UNIQUE,
    description TEXT NOT NULL,
    -- NULL reaches all of them.
    service     TEXT REFERENCES services (id),
    environment TEXT REFERENCES environments (name)
);

CREATE TABLE set_variables (
    set_id     TEXT NOT NULL REFERENCES variable_sets (id) ON DELETE CASCADE,
    kind       TEXT NOT NULL,
    key        TEXT NOT NULL,
    sealed     BLOB NOT NULL,
    hcl        BOOLEAN NOT NULL,
    sensitive  BOOLEAN NOT NULL,
    updated_by TEXT NOT NULL,
    updated_at BIGINT NOT NULL,
    PRIMARY KEY (set_id, kind, key)
);

-- The keys that sign runs' OIDC tokens. A retired one is published until its last token has expired.
CREATE TABLE signing_keys (
    id         TEXT PRIMARY KEY,
    public_jwk TEXT NOT NULL,
    sealed     BLOB NOT NULL,
    created_at BIGINT NOT NULL,
    retired_at BIGINT
);

CREATE TABLE failure_rules (
    name       TEXT PRIMARY KEY,
    pattern    TEXT NOT NULL,
    provider   TEXT,
    class      TEXT,
    message    TEXT NOT NULL,
    link       TEXT,
    updated_by TEXT NOT NULL
);

CREATE TABLE policy_sets (
    name              TEXT PRIMARY KEY,
    level             TEXT NOT NULL,
    service           TEXT REFERENCES services (id),
    environment       TEXT REFERENCES environments (name),
    repo              TEXT NOT NULL,
    branch            TEXT,
    dir               TEXT NOT NULL,
    sealed_credential BLOB,
    overriders        TEXT NOT NULL,
    by_admin          BOOLEAN NOT NULL,
    updated_by        TEXT NOT NULL
);

CREATE TABLE repositories (
    id              TEXT PRIMARY KEY,
    -- One spelling of its address.
    address         TEXT NOT NULL UNIQUE,
    report          TEXT NOT NULL,
    sealed_secret   BLOB NOT NULL,
    created_at      BIGINT NOT NULL,
    due_at          BIGINT NOT NULL,
    synced_at       BIGINT,
    error           TEXT,
    hook_checked_at BIGINT,
    hook_error      TEXT
);

-- The workspaces of each repository, with the last commit of their branch that was looked at.
CREATE TABLE followers (
    workspace_id  TEXT PRIMARY KEY REFERENCES workspaces (id) ON DELETE CASCADE,
    repository_id TEXT NOT NULL REFERENCES repositories (id),
    head          TEXT
);
CREATE INDEX followers_by_repository ON followers (repository_id);

CREATE TABLE pull_requests (
    id              TEXT PRIMARY KEY,
    repository_id   TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    number          BIGINT NOT NULL,
    is_open         BOOLEAN NOT NULL,
    -- What the forge last said.
    facts           TEXT NOT NULL,
    -- What Lockhouse made of its newest commit.
    head            TEXT,
    -- The forge's time of its last change when its comments were last read, and the last comment acted on.
    comments_as_of  TEXT,
    last_comment    BIGINT NOT NULL,
    -- What has been posted. Only the job that reports writes this.
    reported        TEXT NOT NULL,
    updated_at      BIGINT NOT NULL,
    UNIQUE (repository_id, number)
);

CREATE TABLE pull_workspaces (
    pull_id      TEXT NOT NULL REFERENCES pull_requests (id) ON DELETE CASCADE,
    workspace_id TEXT NOT NULL REFERENCES workspaces (id) ON DELETE CASCADE,
    PRIMARY KEY (pull_id, workspace_id)
);

-- A workspace that runs an unmerged pull request's code. Nothing else is applied there meanwhile.
CREATE TABLE pull_locks (
    workspace_id TEXT PRIMARY KEY REFERENCES workspaces (id) ON DELETE CASCADE,
    pull_id      TEXT NOT NULL REFERENCES pull_requests (id) ON DELETE CASCADE
);

CREATE TABLE forge_accounts (
    -- The forge's origin, and its own id of the account, which a change of login does not move.
    forge      TEXT NOT NULL,
    account_id BIGINT NOT NULL,
    login      TEXT NOT NULL,
    user_id    TEXT NOT NULL REFERENCES users (id),
    PRIMARY KEY (forge, account_id)
);
