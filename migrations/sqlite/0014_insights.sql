CREATE INDEX runs_by_time ON runs (created_at);
