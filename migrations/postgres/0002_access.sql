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
    break_glass  BOOLEAN NOT NULL,
    signed_off   BOOLEAN NOT NULL,
    note         TEXT NOT NULL,
    asked_start  BIGINT,
    cap          BIGINT,
    starts_at    BIGINT,
    active_at    BIGINT,
    expires_at   BIGINT,
    end_cause    TEXT,
    ended_at     BIGINT
);
CREATE INDEX access_requests_by_status ON access_requests (status, seq);
CREATE INDEX access_requests_by_service ON access_requests (service_id, seq);
CREATE INDEX access_requests_by_requester ON access_requests (requester_id, seq);
CREATE INDEX access_requests_by_time ON access_requests (created_at);
CREATE INDEX access_requests_breaking_glass ON access_requests (signed_off, seq) WHERE break_glass;

CREATE TABLE access_reviews (
    request_id TEXT NOT NULL REFERENCES access_requests (id),
    position   BIGINT NOT NULL,
    user_id    TEXT NOT NULL REFERENCES users (id),
    reviewer   TEXT NOT NULL,
    decision   TEXT NOT NULL,
    period     BIGINT,
    comment    TEXT NOT NULL,
    via        TEXT,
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
    confirmed_until   BIGINT,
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

-- When a service was last told that a target is failing.
CREATE TABLE access_alerts (
    target     TEXT NOT NULL,
    service_id TEXT NOT NULL,
    step       TEXT NOT NULL,
    at         BIGINT NOT NULL,
    PRIMARY KEY (target, service_id, step)
);

CREATE TABLE access_passwords (
    grant_id TEXT PRIMARY KEY REFERENCES access_grants (id),
    sealed   BYTEA NOT NULL
);

-- AWS Identity Center's assignments carry no label, so which grant holds which is kept here.
CREATE TABLE access_assignments (
    grant_id       TEXT PRIMARY KEY,
    target         TEXT NOT NULL,
    service_id     TEXT NOT NULL,
    account        TEXT NOT NULL,
    permission_set TEXT NOT NULL,
    principal      TEXT NOT NULL,
    standing       BOOLEAN NOT NULL,
    expires_at     BIGINT NOT NULL,
    change         TEXT
);

CREATE TABLE operations (
    seq          BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    service_id   TEXT NOT NULL REFERENCES services (id),
    workflow     TEXT NOT NULL,
    target       TEXT NOT NULL,
    namespace    TEXT NOT NULL,
    name         TEXT NOT NULL,
    uid          TEXT NOT NULL,
    inputs       TEXT NOT NULL,
    reason       TEXT NOT NULL,
    requester_id TEXT NOT NULL REFERENCES users (id),
    requester    TEXT NOT NULL,
    status       TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    deadline     BIGINT NOT NULL,
    review       TEXT,
    started_at   BIGINT,
    seen_before  TEXT NOT NULL,
    seen_after   TEXT NOT NULL,
    message      TEXT NOT NULL,
    ended_at     BIGINT
);
CREATE INDEX operations_by_service ON operations (service_id, seq);
CREATE INDEX operations_by_status ON operations (status, seq);
