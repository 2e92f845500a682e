-- One notice on its way to one channel and, for mail, to one address.
CREATE TABLE deliveries (
    seq        BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    channel    TEXT NOT NULL,
    recipient  TEXT NOT NULL,
    event      TEXT NOT NULL,
    subject    TEXT NOT NULL,
    is_alert   BOOLEAN NOT NULL,
    message    TEXT NOT NULL,
    status     TEXT NOT NULL,
    attempts   BIGINT NOT NULL,
    error      TEXT,
    created_at BIGINT NOT NULL,
    due_at     BIGINT NOT NULL,
    ended_at   BIGINT
);
CREATE INDEX deliveries_due ON deliveries (channel, status, due_at);
CREATE INDEX deliveries_by_subject ON deliveries (subject);

CREATE TABLE channel_states (
    channel      TEXT NOT NULL PRIMARY KEY,
    paused_until BIGINT,
    reported_at  BIGINT
);
