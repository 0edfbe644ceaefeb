-- Whoever has a queue here: an instance under its UUID, a service under its name.
CREATE TABLE host_sessions (
  id TEXT PRIMARY KEY,
  kind TEXT NOT NULL CHECK (kind IN ('instance', 'service')),
  harness TEXT NOT NULL,
  label TEXT,
  secret_hash TEXT,
  released INTEGER NOT NULL DEFAULT 0,
  registered_at INTEGER NOT NULL,
  last_seen INTEGER NOT NULL
) STRICT;
CREATE INDEX host_sessions_by_label ON host_sessions (label, last_seen);
CREATE INDEX host_sessions_by_last_seen ON host_sessions (last_seen);

-- Messages and replies. `sender`, `recipient` and `extras` are JSON.
CREATE TABLE host_items (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  thread_id TEXT NOT NULL,
  in_reply_to TEXT,
  reply_seq INTEGER,
  -- The session that has yet to acknowledge the item.
  queue TEXT,
  outcome TEXT,
  created_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  sender TEXT NOT NULL,
  recipient TEXT NOT NULL,
  extras TEXT NOT NULL,
  text TEXT NOT NULL
) STRICT;
CREATE INDEX host_items_by_queue ON host_items (queue) WHERE queue IS NOT NULL;
CREATE INDEX host_items_by_original ON host_items (in_reply_to, reply_seq) WHERE in_reply_to IS NOT NULL;
CREATE INDEX host_items_by_expiry ON host_items (expires_at);

-- Idempotency keys. `item` is the item as JSON, less its text: a key can outlive the item's own row.
CREATE TABLE host_keys (
  principal TEXT NOT NULL,
  scope TEXT NOT NULL CHECK (scope IN ('send', 'reply')),
  key TEXT NOT NULL,
  fingerprint TEXT NOT NULL,
  item TEXT NOT NULL,
  expires_at INTEGER NOT NULL,
  UNIQUE (principal, scope, key)
) STRICT;
CREATE INDEX host_keys_by_expiry ON host_keys (expires_at);
