-- For the owner's log of messages.
CREATE INDEX host_items_by_time ON host_items (created_at);

-- When the owner replaced the text.
ALTER TABLE host_items ADD COLUMN purged_at INTEGER;

-- Whose quota an item counts against: an agent or service here, a peer with all its agents, or all anonymous callers.
ALTER TABLE host_items ADD COLUMN account TEXT GENERATED ALWAYS AS (
  CASE
    WHEN sender ->> 'node' IS NOT NULL THEN 'peer:' || (sender ->> 'node')
    WHEN sender ->> 'kind' = 'anonymous' THEN 'anonymous'
    ELSE format('%s::%s', sender ->> 'kind', sender ->> 'name')
  END
) VIRTUAL;

-- Running totals of the items of each account: how many, and the bytes of their texts and of what plugins added.
CREATE TABLE host_usage (account TEXT PRIMARY KEY, items INTEGER NOT NULL, bytes INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO host_usage
SELECT account, count(*), sum(octet_length(text) + octet_length(extras)) FROM host_items GROUP BY account;

CREATE TRIGGER host_item_added AFTER INSERT ON host_items BEGIN
  INSERT INTO host_usage VALUES (new.account, 1, octet_length(new.text) + octet_length(new.extras))
  ON CONFLICT DO UPDATE SET items = items + 1, bytes = bytes + excluded.bytes;
END;

CREATE TRIGGER host_item_changed AFTER UPDATE OF text, extras ON host_items BEGIN
  UPDATE host_usage
  SET bytes = bytes + octet_length(new.text) + octet_length(new.extras) - octet_length(old.text) - octet_length(old.extras)
  WHERE account = old.account;
END;

CREATE TRIGGER host_item_removed AFTER DELETE ON host_items BEGIN
  UPDATE host_usage SET items = items - 1, bytes = bytes - octet_length(old.text) - octet_length(old.extras)
  WHERE account = old.account;
  DELETE FROM host_usage WHERE account = old.account AND items = 0;
END;
