-- The meshes themselves are in the configuration file.
CREATE TABLE meshes (
    name         TEXT PRIMARY KEY,
    audit_due_at BIGINT NOT NULL,
    audited_at   BIGINT,
    audit_error  TEXT,
    objects      BIGINT NOT NULL,
    -- The newest commit of its installation's branch that has been looked at.
    seen_commit  TEXT
);

-- What the last audit found.
CREATE TABLE mesh_namespaces (
    mesh      TEXT NOT NULL REFERENCES meshes (name),
    namespace TEXT NOT NULL,
    service   TEXT NOT NULL,
    errors    BIGINT NOT NULL,
    warnings  BIGINT NOT NULL,
    findings  TEXT NOT NULL,
    -- Of this row and its hosts, so that an audit writes only what has changed.
    digest    TEXT NOT NULL,
    PRIMARY KEY (mesh, namespace)
);
CREATE INDEX mesh_namespaces_by_service ON mesh_namespaces (mesh, service);

CREATE TABLE mesh_hosts (
    mesh      TEXT NOT NULL,
    namespace TEXT NOT NULL,
    host      TEXT NOT NULL,
    routes    BIGINT NOT NULL,
    subsets   BIGINT NOT NULL,
    is_broken BOOLEAN NOT NULL,
    picture   TEXT NOT NULL,
    PRIMARY KEY (mesh, namespace, host),
    FOREIGN KEY (mesh, namespace) REFERENCES mesh_namespaces (mesh, namespace) ON DELETE CASCADE
);

CREATE TABLE mesh_refusals (
    mesh       TEXT NOT NULL REFERENCES meshes (name),
    id         TEXT NOT NULL,
    service    TEXT NOT NULL,
    kind       TEXT NOT NULL,
    namespace  TEXT NOT NULL,
    name       TEXT NOT NULL,
    refused_at BIGINT NOT NULL,
    writer     TEXT NOT NULL,
    operation  TEXT NOT NULL,
    rules      TEXT NOT NULL,
    message    TEXT NOT NULL,
    PRIMARY KEY (mesh, id)
);
CREATE INDEX mesh_refusals_by_time ON mesh_refusals (mesh, refused_at);

CREATE TABLE mesh_upgrades (
    id               TEXT PRIMARY KEY,
    mesh             TEXT NOT NULL REFERENCES meshes (name),
    seq              BIGINT NOT NULL,
    service          TEXT NOT NULL,
    cause            TEXT NOT NULL,
    status           TEXT NOT NULL,
    git_commit       TEXT NOT NULL,
    author           TEXT NOT NULL,
    confirmed_by     TEXT,
    plan             TEXT,
    comparison       TEXT,
    error            TEXT,
    created_at       BIGINT NOT NULL,
    apply_started_at BIGINT,
    apply_ended_at   BIGINT,
    holder           TEXT,
    leased_until     BIGINT,
    sealed_changes   BYTEA,
    sealed_log       BYTEA,
    UNIQUE (mesh, seq)
);

CREATE TABLE mesh_reviews (
    pull_id     TEXT NOT NULL REFERENCES pull_requests (id) ON DELETE CASCADE,
    mesh        TEXT NOT NULL REFERENCES meshes (name),
    git_commit  TEXT NOT NULL,
    base_commit TEXT NOT NULL,
    -- Null if it touches nothing of the mesh.
    headline    TEXT,
    has_failed  BOOLEAN NOT NULL,
    sealed      BYTEA NOT NULL,
    comment_id  BIGINT,
    reviewed_at BIGINT NOT NULL,
    PRIMARY KEY (pull_id, mesh)
);
