-- Times are milliseconds since 1970, periods are seconds, and a "sealed" column is encrypted.

CREATE TABLE data_keys (
    id         BIGINT PRIMARY KEY,
    wrapped    BLOB NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE blobs (
    id         TEXT PRIMARY KEY,
    size       BIGINT NOT NULL,
    chunks     BIGINT NOT NULL,
    sha256     TEXT NOT NULL,
    kept       BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL
);
CREATE INDEX blobs_not_kept ON blobs (created_at) WHERE NOT kept;

CREATE TABLE blob_chunks (
    blob_id  TEXT NOT NULL REFERENCES blobs (id) ON DELETE CASCADE,
    position BIGINT NOT NULL,
    sealed   BLOB NOT NULL,
    PRIMARY KEY (blob_id, position)
);

CREATE TABLE users (
    id            TEXT PRIMARY KEY,
    name          TEXT NOT NULL,
    folded_name   TEXT NOT NULL UNIQUE,
    issuer        TEXT,
    subject       TEXT,
    email         TEXT,
    group_names   TEXT NOT NULL,
    admin         BOOLEAN NOT NULL,
    disabled      BOOLEAN NOT NULL,
    session_epoch BIGINT NOT NULL,
    created_at    BIGINT NOT NULL,
    signed_in_at  BIGINT,
    UNIQUE (issuer, subject)
);

CREATE TABLE api_tokens (
    id         TEXT PRIMARY KEY,
    user_id    TEXT NOT NULL REFERENCES users (id),
    name       TEXT NOT NULL,
    digest     TEXT NOT NULL UNIQUE,
    created_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    used_at    BIGINT,
    revoked_at BIGINT
);
CREATE INDEX api_tokens_by_user ON api_tokens (user_id);

CREATE TABLE sign_in_links (
    digest     TEXT PRIMARY KEY,
    user_id    TEXT NOT NULL REFERENCES users (id),
    expires_at BIGINT NOT NULL
);

CREATE TABLE sessions (
    digest     TEXT PRIMARY KEY,
    sealed     BLOB NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

CREATE TABLE environments (
    name  TEXT PRIMARY KEY,
    class TEXT NOT NULL
);
INSERT INTO environments (name, class) VALUES ('production', 'production'), ('test', 'test');

CREATE TABLE services (
    id         TEXT PRIMARY KEY,
    spec       TEXT NOT NULL,
    bounds     TEXT NOT NULL,
    updated_by TEXT NOT NULL,
    updated_at BIGINT NOT NULL
);

-- An index of the people named in each service's spec.
CREATE TABLE service_members (
    principal  TEXT NOT NULL,
    service_id TEXT NOT NULL REFERENCES services (id) ON DELETE CASCADE,
    PRIMARY KEY (principal, service_id)
);
CREATE INDEX service_members_by_service ON service_members (service_id);

CREATE TABLE temporary_permissions (
    grant_id   TEXT PRIMARY KEY,
    user_id    TEXT NOT NULL REFERENCES users (id),
    service_id TEXT NOT NULL REFERENCES services (id) ON DELETE CASCADE,
    permission TEXT NOT NULL,
    expires_at BIGINT NOT NULL
);
CREATE INDEX temporary_permissions_by_user ON temporary_permissions (user_id);

CREATE TABLE audit_events (
    seq        BIGINT PRIMARY KEY,
    at         BIGINT NOT NULL,
    actor      TEXT NOT NULL,
    action     TEXT NOT NULL,
    outcome    TEXT NOT NULL,
    service    TEXT,
    subject    TEXT NOT NULL,
    details    TEXT NOT NULL,
    request_id TEXT NOT NULL,
    hash       TEXT NOT NULL
);
CREATE INDEX audit_events_by_service ON audit_events (service, seq);
CREATE INDEX audit_events_by_subject ON audit_events (subject, seq);
CREATE INDEX audit_events_by_time ON audit_events (at);
CREATE TRIGGER audit_events_no_update BEFORE UPDATE ON audit_events
BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;
CREATE TRIGGER audit_events_no_delete BEFORE DELETE ON audit_events
BEGIN SELECT RAISE(ABORT, 'the audit trail is append-only'); END;

-- The newest event's number and hash, sealed, so that a rewritten or shortened trail is noticed.
CREATE TABLE audit_head (
    id     BIGINT PRIMARY KEY,
    sealed BLOB NOT NULL
);

CREATE TABLE outbox (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    topic     TEXT NOT NULL,
    payload   TEXT NOT NULL,
    caused_by TEXT NOT NULL
);

CREATE TABLE jobs (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    kind         TEXT NOT NULL,
    lane         TEXT,
    payload      TEXT NOT NULL,
    caused_by    TEXT NOT NULL,
    run_at       BIGINT NOT NULL,
    claim        BIGINT NOT NULL DEFAULT 0,
    holder       TEXT,
    leased_until BIGINT,
    last_error   TEXT
);
CREATE INDEX jobs_by_time ON jobs (run_at);
CREATE INDEX jobs_by_lane ON jobs (lane, leased_until);
