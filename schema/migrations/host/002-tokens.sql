-- Tokens, with which a caller acts as a session over HTTP. Only the SHA-256 of the secret is kept.
CREATE TABLE host_tokens (
  id TEXT PRIMARY KEY,
  session TEXT NOT NULL,
  secret_hash TEXT NOT NULL UNIQUE,
  created_at INTEGER NOT NULL,
  -- Null for a token that lasts until it is revoked.
  expires_at INTEGER,
  last_used_at INTEGER
) STRICT;
CREATE INDEX host_tokens_by_session ON host_tokens (session);
CREATE INDEX host_tokens_by_expiry ON host_tokens (expires_at) WHERE expires_at IS NOT NULL;

-- Finds the newest session of a label at once, however many released ones share it.
DROP INDEX host_sessions_by_label;
CREATE INDEX host_sessions_by_label ON host_sessions (label, released, last_seen);
