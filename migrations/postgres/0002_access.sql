-- Marks what this installation puts on a target. It lives here so that replicas share it and a backup carries it.
CREATE TABLE access_installation (
    id TEXT PRIMARY KEY
);
INSERT INTO access_installation (id) VALUES (replace(gen_random_uuid()::text, '-', ''));

CREATE TABLE access_requests (
    seq          BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    service_id   TEXT NOT NULL REFERENCES services (id),
    requester_id TEXT NOT NULL REFERENCES users (id),
    requester    TEXT NOT NULL,
    reason       TEXT NOT NULL,
    asked_period BIGINT NOT NULL,
    period       BIGINT NOT NULL,
    status       TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    review_by    BIGINT NOT NULL,
    active_at    BIGINT,
    expires_at   BIGINT,
    end_cause    TEXT,
    ended_at     BIGINT
);
CREATE INDEX access_requests_by_status ON access_requests (status, seq);
CREATE INDEX access_requests_by_service ON access_requests (service_id, seq);
CREATE INDEX access_requests_by_requester ON access_requests (requester_id, seq);

CREATE TABLE access_reviews (
    request_id TEXT NOT NULL REFERENCES access_requests (id),
    position   BIGINT NOT NULL,
    reviewer   TEXT NOT NULL,
    decision   TEXT NOT NULL,
    comment    TEXT NOT NULL,
    at         BIGINT NOT NULL,
    PRIMARY KEY (request_id, position)
);

CREATE TABLE access_grants (
    id                TEXT PRIMARY KEY,
    request_id        TEXT NOT NULL REFERENCES access_requests (id),
    position          BIGINT NOT NULL,
    name              TEXT NOT NULL,
    target            TEXT NOT NULL,
    role              TEXT NOT NULL,
    scope             TEXT,
    state             TEXT NOT NULL,
    unanswered_writes BIGINT NOT NULL,
    due_at            BIGINT,
    failure           TEXT,
    granted_at        BIGINT,
    removed_at        BIGINT,
    UNIQUE (request_id, position)
);
CREATE INDEX access_grants_by_target ON access_grants (target, state, due_at);
CREATE INDEX access_grants_failing ON access_grants (request_id) WHERE failure IS NOT NULL;

-- When each target is next compared with the grants, and how the last comparison went.
CREATE TABLE access_checks (
    target      TEXT PRIMARY KEY,
    due_at      BIGINT NOT NULL,
    watch_until BIGINT,
    checked_at  BIGINT,
    error       TEXT
);
