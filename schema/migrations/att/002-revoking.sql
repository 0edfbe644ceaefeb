-- When someone other than the sender first read or forwarded the file.
ALTER TABLE att_files ADD COLUMN read_at INTEGER;

-- A revoked file moves here from att_files. It names no content, so nothing can be read through it.
CREATE TABLE att_revoked (
  item TEXT NOT NULL,
  position INTEGER NOT NULL,
  name TEXT NOT NULL,
  size INTEGER NOT NULL,
  media_type TEXT NOT NULL,
  sha256 TEXT NOT NULL,
  read_at INTEGER,
  revoked_at INTEGER NOT NULL,
  -- Which of the parties have revoked it. Only the first revoke of each removes that party's staging.
  by_sender INTEGER NOT NULL DEFAULT 0,
  by_recipient INTEGER NOT NULL DEFAULT 0,
  expires_at INTEGER NOT NULL,
  PRIMARY KEY (item, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX att_revoked_by_expiry ON att_revoked (expires_at);

-- Set on the bytes of a file that was revoked: collection overwrites them.
ALTER TABLE att_blobs ADD COLUMN overwrite INTEGER NOT NULL DEFAULT 0;
DROP INDEX att_blobs_unsealed;
CREATE INDEX att_blobs_unsealed ON att_blobs (state, overwrite) WHERE state <> 'sealed';

DROP TRIGGER att_content_replaced;
CREATE TRIGGER att_content_replaced AFTER UPDATE OF blob ON att_contents BEGIN
  UPDATE att_blobs SET overwrite = 1 WHERE id = new.blob AND (SELECT overwrite FROM att_blobs WHERE id = old.blob);
  UPDATE att_blobs SET state = 'garbage' WHERE id = old.blob;
END;

-- The permission to attach a reply's file, which an outsider gains by reading it. It ends when the file does.
CREATE TABLE att_grants (
  file INTEGER NOT NULL,
  principal TEXT NOT NULL,
  content INTEGER NOT NULL,
  expires_at INTEGER NOT NULL,
  PRIMARY KEY (file, principal)
) STRICT, WITHOUT ROWID;
CREATE INDEX att_grants_by_content ON att_grants (content, principal, expires_at);

DROP TRIGGER att_file_removed;
DROP TRIGGER att_last_file_removed;
CREATE TRIGGER att_file_removed AFTER DELETE ON att_files BEGIN
  DELETE FROM att_parties WHERE file = old.id;
  DELETE FROM att_grants WHERE file = old.id;
  DELETE FROM att_contents WHERE id = old.content
    AND NOT EXISTS (SELECT 1 FROM att_files WHERE content = old.content)
    AND NOT EXISTS (SELECT 1 FROM att_staged WHERE content = old.content);
END;

-- A staging is free only while one of its principal's own items carries the content. If anyone's item made it free,
-- a caller could confirm a guessed file by watching its quota.
ALTER TABLE att_staged ADD COLUMN size INTEGER NOT NULL DEFAULT 0;
UPDATE att_staged SET size = (SELECT size FROM att_contents WHERE id = content) WHERE content IN (SELECT id FROM att_contents);
-- Files of 1 MiB or more: see `Staging.largest`.
CREATE INDEX att_staged_large ON att_staged (principal, size) WHERE size >= 1048576;

DROP TRIGGER att_file_added;
CREATE TRIGGER att_party_added AFTER INSERT ON att_parties BEGIN
  UPDATE att_staged SET charge = 0 WHERE content = new.content AND principal = new.principal AND charge <> 0;
END;

CREATE TRIGGER att_party_removed AFTER DELETE ON att_parties
WHEN NOT EXISTS (SELECT 1 FROM att_parties WHERE content = old.content AND principal = old.principal) BEGIN
  UPDATE att_staged SET charge = size WHERE content = old.content AND principal = old.principal;
END;

-- For that rule att_parties now holds anonymous parties too, though they gain no access by it. Version 1 did not
-- record them, so an anonymous staging is matched to the newest file of its content that lacks a party.
INSERT INTO att_parties (file, principal, content)
SELECT f.id, s.principal, s.content
FROM (
  SELECT max(id) AS id, content FROM att_files
  WHERE (SELECT count(*) FROM att_parties WHERE file = att_files.id) < 2 GROUP BY content
) f JOIN att_staged s USING (content)
WHERE s.account = 'anonymous';

UPDATE att_staged SET charge = size
WHERE NOT EXISTS (SELECT 1 FROM att_parties p WHERE p.content = att_staged.content AND p.principal = att_staged.principal);
