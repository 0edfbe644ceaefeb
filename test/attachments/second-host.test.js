import { fileURLToPath } from 'node:url'
import t from 'tap'
import { attachments } from '../../dist/index.js'
import { sandbox } from '../support/daemon.js'

t.test('a host written against the exports alone passes a file between two callers', async (t) => {
  const script = fileURLToPath(new URL('../../fixtures/tiny-host.js', import.meta.url))
  const { code, stdout, stderr } = await sandbox(t).launch(process.execPath, [script]).exited
  t.same({ code, stderr }, { code: 0, stderr: '' })
  t.match(
    stdout,
    /^\[xmsg\] attachment 0: name="hello.txt" size=10 .*\nbob reads: Hello, Bob\ncarol gets: denied\n$/,
  )
})

t.test('a wrong host or a bad option fails at the start, with the cause', async (t) => {
  t.throws(() => attachments().mount({ contract: 2 }), { detail: /needs contract 1/ })
  t.throws(() => attachments({ maxAttachmentBytes: 2 ** 32 }), {
    code: 'bad_request',
    detail: /maxAttachmentBytes/,
  })
  t.throws(() => attachments({ maxOpenUploads: '3' }), { code: 'bad_request', detail: /maxOpenUploads/ })
})
