-- A run of rows. It is open while bytes arrive, then sealed as some content's copy, and at last garbage.
CREATE TABLE att_blobs (
  id INTEGER PRIMARY KEY,
  state TEXT NOT NULL CHECK (state IN ('open', 'sealed', 'garbage')),
  -- Whose quota it counts against while it is open.
  account TEXT NOT NULL,
  size INTEGER NOT NULL
) STRICT;
CREATE INDEX att_blobs_unsealed ON att_blobs (state) WHERE state <> 'sealed';

CREATE TABLE att_rows (
  id INTEGER PRIMARY KEY,
  blob INTEGER NOT NULL,
  start INTEGER NOT NULL,
  -- On the first row of an uploaded chunk, that chunk's length.
  chunk_length INTEGER,
  -- The CRC-32 of `data`.
  checksum INTEGER NOT NULL,
  data BLOB NOT NULL,
  UNIQUE (blob, start)
) STRICT;

-- Each distinct file, once. All else refers to it by id, so that only one index is keyed by the (random) hash.
CREATE TABLE att_contents (
  id INTEGER PRIMARY KEY,
  sha256 TEXT NOT NULL UNIQUE,
  blob INTEGER NOT NULL,
  size INTEGER NOT NULL,
  utf8 INTEGER NOT NULL
) STRICT;

-- A principal's leave to attach some content.
CREATE TABLE att_staged (
  content INTEGER NOT NULL,
  principal TEXT NOT NULL,
  account TEXT NOT NULL,
  name TEXT NOT NULL,
  media_type TEXT NOT NULL,
  -- What it counts against the account: the content's size, or 0 while an item carries it.
  charge INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  PRIMARY KEY (content, principal)
) STRICT, WITHOUT ROWID;
CREATE INDEX att_staged_by_expiry ON att_staged (expires_at);

CREATE TABLE att_uploads (
  principal TEXT NOT NULL,
  upload TEXT NOT NULL,
  blob INTEGER NOT NULL UNIQUE,
  expires_at INTEGER NOT NULL,
  PRIMARY KEY (principal, upload)
) STRICT, WITHOUT ROWID;
CREATE INDEX att_uploads_by_expiry ON att_uploads (expires_at);

-- What a finalise answered, kept while the file is staged so that it can be repeated.
CREATE TABLE att_finalised (
  principal TEXT NOT NULL,
  upload TEXT NOT NULL,
  content INTEGER NOT NULL,
  name TEXT NOT NULL,
  media_type TEXT NOT NULL,
  PRIMARY KEY (principal, upload)
) STRICT, WITHOUT ROWID;
CREATE INDEX att_finalised_by_content ON att_finalised (content, principal);

-- The files of items. By descending id they run from the newest item, and within an item by position.
CREATE TABLE att_files (
  id INTEGER PRIMARY KEY,
  item TEXT NOT NULL,
  position INTEGER NOT NULL,
  content INTEGER NOT NULL,
  name TEXT NOT NULL,
  media_type TEXT NOT NULL,
  expires_at INTEGER NOT NULL,
  UNIQUE (item, position)
) STRICT;
CREATE INDEX att_files_by_content ON att_files (content);
CREATE INDEX att_files_by_expiry ON att_files (expires_at);

-- The identified parties to each file's item.
CREATE TABLE att_parties (
  file INTEGER NOT NULL,
  principal TEXT NOT NULL,
  content INTEGER NOT NULL,
  PRIMARY KEY (file, principal)
) STRICT, WITHOUT ROWID;
CREATE INDEX att_parties_by_principal ON att_parties (principal, file);
CREATE INDEX att_parties_by_content ON att_parties (content, principal, file);

-- Running totals for the quotas; the account '*' is the whole store. The triggers below keep them, so that
-- they commit and roll back with what they count.
CREATE TABLE att_usage (account TEXT PRIMARY KEY, bytes INTEGER NOT NULL) STRICT, WITHOUT ROWID;

-- Inserting into this view adds to an account.
CREATE VIEW att_charges (account, bytes) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER att_charge INSTEAD OF INSERT ON att_charges WHEN new.bytes <> 0 BEGIN
  INSERT INTO att_usage VALUES (new.account, new.bytes) ON CONFLICT DO UPDATE SET bytes = bytes + new.bytes;
  DELETE FROM att_usage WHERE account = new.account AND bytes = 0;
END;

-- A blob begins empty and ends as garbage, so only its updates count.
CREATE TRIGGER att_blob_changed AFTER UPDATE ON att_blobs BEGIN
  INSERT INTO att_charges VALUES
    ('*', new.size * (new.state <> 'garbage') - old.size * (old.state <> 'garbage')),
    (new.account, new.size * (new.state = 'open') - old.size * (old.state = 'open'));
END;

CREATE TRIGGER att_staging_added AFTER INSERT ON att_staged BEGIN
  INSERT INTO att_charges VALUES (new.account, new.charge);
END;

CREATE TRIGGER att_staging_changed AFTER UPDATE OF charge ON att_staged BEGIN
  INSERT INTO att_charges VALUES (new.account, new.charge - old.charge);
END;

CREATE TRIGGER att_staging_removed AFTER DELETE ON att_staged BEGIN
  INSERT INTO att_charges VALUES (old.account, -old.charge);
  DELETE FROM att_finalised WHERE content = old.content AND principal = old.principal;
  DELETE FROM att_contents WHERE id = old.content
    AND NOT EXISTS (SELECT 1 FROM att_staged WHERE content = old.content)
    AND NOT EXISTS (SELECT 1 FROM att_files WHERE content = old.content);
END;

CREATE TRIGGER att_file_added AFTER INSERT ON att_files BEGIN
  UPDATE att_staged SET charge = 0 WHERE content = new.content AND charge <> 0;
END;

CREATE TRIGGER att_file_removed AFTER DELETE ON att_files BEGIN
  DELETE FROM att_parties WHERE file = old.id;
END;

CREATE TRIGGER att_last_file_removed AFTER DELETE ON att_files
WHEN NOT EXISTS (SELECT 1 FROM att_files WHERE content = old.content) BEGIN
  UPDATE att_staged SET charge = (SELECT size FROM att_contents WHERE id = old.content) WHERE content = old.content;
  DELETE FROM att_contents WHERE id = old.content AND NOT EXISTS (SELECT 1 FROM att_staged WHERE content = old.content);
END;

-- A blob that nothing names any more is garbage.
CREATE TRIGGER att_content_removed AFTER DELETE ON att_contents BEGIN
  UPDATE att_blobs SET state = 'garbage' WHERE id = old.blob;
END;

CREATE TRIGGER att_content_replaced AFTER UPDATE OF blob ON att_contents BEGIN
  UPDATE att_blobs SET state = 'garbage' WHERE id = old.blob;
END;

CREATE TRIGGER att_upload_removed AFTER DELETE ON att_uploads BEGIN
  UPDATE att_blobs SET state = 'garbage' WHERE id = old.blob AND state = 'open';
END;
