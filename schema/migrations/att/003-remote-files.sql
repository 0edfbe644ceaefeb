-- The files of items that came from other nodes. Until such a file has arrived and its hash has been checked, its rows
-- in att_files and att_parties have the content 0. No content has that id, so nothing can be read through them.
CREATE TABLE att_remote (
  file INTEGER PRIMARY KEY,
  -- The node that sent it, and what its Ref says.
  node TEXT NOT NULL,
  size INTEGER NOT NULL,
  sha256 TEXT NOT NULL,
  arrived INTEGER NOT NULL DEFAULT 0,
  -- The open blob that holds the bytes fetched so far, if there are any.
  blob INTEGER
) STRICT;
CREATE INDEX att_remote_awaited ON att_remote (sha256) WHERE NOT arrived;

-- What each node's files add up to, arrived or not: the running total for --max-peer-bytes.
CREATE TABLE att_peer_usage (node TEXT PRIMARY KEY, bytes INTEGER NOT NULL) STRICT, WITHOUT ROWID;

CREATE TRIGGER att_remote_added AFTER INSERT ON att_remote WHEN new.size > 0 BEGIN
  INSERT INTO att_peer_usage VALUES (new.node, new.size) ON CONFLICT DO UPDATE SET bytes = bytes + new.size;
END;

CREATE TRIGGER att_remote_removed AFTER DELETE ON att_remote BEGIN
  UPDATE att_peer_usage SET bytes = bytes - old.size WHERE node = old.node;
  DELETE FROM att_peer_usage WHERE node = old.node AND bytes = 0;
  UPDATE att_blobs SET state = 'garbage' WHERE id = old.blob;
END;

CREATE TRIGGER att_remote_file_removed AFTER DELETE ON att_files BEGIN
  DELETE FROM att_remote WHERE file = old.id;
END;

-- What the other node said of a revoked file: that it has `dropped` its copy, or, asked for the file, that it is `gone`.
ALTER TABLE att_revoked ADD COLUMN peer_said TEXT CHECK (peer_said IN ('dropped', 'gone'));
