-- What waits for a peer, in the order in which it leaves: items, whose outcome is `held` meanwhile, and the
-- requests that plugins make about them.
CREATE TABLE host_outbox (
  position INTEGER PRIMARY KEY,
  -- The peer's name, which comes from its pin.
  node TEXT NOT NULL,
  item TEXT NOT NULL,
  -- A plugin's request as JSON, or '' for the item itself.
  request TEXT NOT NULL,
  sender TEXT NOT NULL,
  recipient TEXT NOT NULL,
  held_at INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  UNIQUE (item, request)
) STRICT;
CREATE INDEX host_outbox_by_node ON host_outbox (node);
CREATE INDEX host_outbox_by_expiry ON host_outbox (expires_at);

-- Every node that is or was a peer, under its last nickname.
CREATE TABLE host_peers (
  node TEXT PRIMARY KEY,
  nickname TEXT NOT NULL,
  last_seen INTEGER
) STRICT;

-- Invitations to pair. Only the SHA-256 of the secret is kept.
CREATE TABLE host_invitations (
  secret_hash TEXT PRIMARY KEY,
  -- The nickname that the joiner gets, and its `allow` as JSON.
  nickname TEXT NOT NULL,
  allow TEXT NOT NULL,
  expires_at INTEGER NOT NULL,
  -- The pin of the node that has joined.
  used_by TEXT
) STRICT;
