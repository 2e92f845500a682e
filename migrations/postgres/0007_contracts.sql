ALTER TABLE workspaces ADD COLUMN fabric TEXT;
