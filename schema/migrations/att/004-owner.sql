-- When the owner purged the file. It may have been revoked before.
ALTER TABLE att_revoked ADD COLUMN purged_at INTEGER;

-- 1 while none of the principal's own items carries the content. `charge` can't say so for an empty file.
ALTER TABLE att_staged ADD COLUMN unsent INTEGER NOT NULL DEFAULT 0;
UPDATE att_staged SET unsent = 1
WHERE NOT EXISTS (SELECT 1 FROM att_parties p WHERE p.content = att_staged.content AND p.principal = att_staged.principal);

-- How many such stagings each account has: the running total for --max-staged-files.
CREATE TABLE att_unsent (account TEXT PRIMARY KEY, files INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO att_unsent SELECT account, count(*) FROM att_staged WHERE unsent GROUP BY account;

CREATE TRIGGER att_unsent_added AFTER INSERT ON att_staged WHEN new.unsent BEGIN
  INSERT INTO att_unsent VALUES (new.account, 1) ON CONFLICT DO UPDATE SET files = files + 1;
END;

CREATE TRIGGER att_unsent_changed AFTER UPDATE OF unsent ON att_staged WHEN new.unsent <> old.unsent BEGIN
  INSERT INTO att_unsent VALUES (new.account, new.unsent - old.unsent) ON CONFLICT DO UPDATE SET files = files + excluded.files;
  DELETE FROM att_unsent WHERE account = new.account AND files = 0;
END;

CREATE TRIGGER att_unsent_removed AFTER DELETE ON att_staged WHEN old.unsent BEGIN
  UPDATE att_unsent SET files = files - 1 WHERE account = old.account;
  DELETE FROM att_unsent WHERE account = old.account AND files = 0;
END;

DROP TRIGGER att_party_added;
CREATE TRIGGER att_party_added AFTER INSERT ON att_parties BEGIN
  UPDATE att_staged SET charge = 0, unsent = 0 WHERE content = new.content AND principal = new.principal AND unsent;
END;

DROP TRIGGER att_party_removed;
CREATE TRIGGER att_party_removed AFTER DELETE ON att_parties
WHEN NOT EXISTS (SELECT 1 FROM att_parties WHERE content = old.content AND principal = old.principal) BEGIN
  UPDATE att_staged SET charge = size, unsent = 1 WHERE content = old.content AND principal = old.principal;
END;
