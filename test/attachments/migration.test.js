import Sqlite from 'better-sqlite3'
import t from 'tap'
import { audit } from '../../dist/attachments/store/audit.js'
import { attachments } from '../../dist/index.js'

t.test("stagings of version 1 are charged anew: only their owners' messages keep them free", async (t) => {
  const [first, ...later] = attachments().migrations.scripts
  const db = new Sqlite(':memory:')
  db.exec(first)
  // Alice sent bob the content 1, and the anonymous `ci` sent him the content 2. Version 1 charged nobody for either.
  db.exec(`
    INSERT INTO att_blobs VALUES (1, 'open', '', 0), (2, 'open', '', 0);
    UPDATE att_blobs SET state = 'sealed', size = 10 * id;
    INSERT INTO att_contents VALUES (1, 'one', 1, 10, 0), (2, 'two', 2, 20, 0);
    INSERT INTO att_files VALUES (1, 'first', 0, 1, 'a', '', 9), (2, 'second', 0, 2, 'b', '', 9);
    INSERT INTO att_parties VALUES (1, 'alice', 1), (1, 'bob', 1), (2, 'bob', 2);
    INSERT INTO att_staged VALUES
      (1, 'alice', 'alice', 'a', '', 0, 9), (1, 'eve', 'eve', 'a', '', 0, 9),
      (2, 'ci', 'anonymous', 'b', '', 0, 9), (1, 'mallory', 'anonymous', 'a', '', 0, 9)`)
  for (const script of later) db.exec(script)

  const charges = db.prepare('SELECT principal, charge FROM att_staged').raw().all()
  t.strictSame(Object.fromEntries(charges), { alice: 0, eve: 10, ci: 0, mallory: 10 })
  t.strictSame(audit(db), [])
})
