// A user's project, for .ci/check-package: it type-checks against every export, and passes a file through them.
import assert from 'node:assert/strict'
import { attachments, type Plugin, type Ref, XmsgError } from 'xmsg-attachments'
import { type Client, connect } from 'xmsg-attachments/client'
import { type RunningHost, startHost } from 'xmsg-attachments/host'
import { openSession, type Session } from 'xmsg-attachments/session'
import schema from 'xmsg-attachments/schema/common.json' with { type: 'json' }

const plugin: Plugin = attachments()
const host: RunningHost = await startHost({ plugins: [plugin] })
const client: Client = await connect({ as: 'carol', sockets: host.sockets })
const session: Session = await openSession({ sessionId: 'consumer', client })

const ref: Ref = await client.attach({ name: 'a.txt', data: Buffer.from('hello') })
await client.send({ to: 'carol', text: 'a file', attachments: [ref] })
const { content } = await session.read(ref.sha256)
assert.deepEqual(content[1], { type: 'text', text: 'hello' })
assert.deepEqual(Object.keys(ref).sort(), schema.$defs.Ref.required.sort())

// @ts-expect-error A message needs a text. Were the types missing, this would compile.
await assert.rejects(client.send({ to: 'carol' }), XmsgError)

await client.close()
await host.stop()
