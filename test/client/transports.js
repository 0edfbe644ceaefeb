// Runs one suite over each way in which a client reaches its daemon.
import { connect } from '../../dist/client/index.js'
import { sandbox } from '../support/daemon.js'

/** A daemon on its sockets and on loopback, and clients of it that are closed when their test ends. */
export async function site(t, flags = []) {
  const box = sandbox(t)
  let daemon = await box.serve([...flags, '--listen', '127.0.0.1:0'])
  const listen = daemon.printed.XMSG_LISTEN
  const url = `http://${listen}`
  const local = { sockets: box.sockets, stateDir: box.stateDir }
  const tokens = new Map()

  async function open(t, options) {
    const client = await connect(options)
    t.teardown(() => client.close())
    return client
  }

  async function tokenOf(as) {
    if (!tokens.has(as)) {
      const owner = await connect({ ...local, as })
      tokens.set(as, (await owner.createToken().finally(() => owner.close())).token)
    }
    return tokens.get(as)
  }

  return {
    box,
    url,
    local,
    open,
    tokenOf,
    log: () => daemon.stderr,
    stop: (signal) => daemon.stop(signal),
    start: async (more = []) => (daemon = await box.serve([...flags, '--listen', listen, ...more])),
    bySockets: (t, as, options) => open(t, { ...local, as, ...options }),
    byToken: async (t, as, options) => open(t, { ...local, url, token: await tokenOf(as), ...options }),
  }
}

/** `suite(t, site)` gets a daemon of its own each time, with `connectAs(t, label, options?)` for the transport. */
export function overEachTransport(t, flags, suite) {
  for (const transport of ['bySockets', 'byToken']) {
    t.test(transport, async (t) => {
      const place = await site(t, flags)
      await suite(t, { ...place, connectAs: place[transport] })
    })
  }
}

/** The texts of the messages that one loop gives. */
export async function take(client, { ack = true, ...options } = {}) {
  const texts = []
  for await (const message of client.messages(options)) {
    texts.push(message.text)
    if (ack) await message.ack()
  }
  return texts
}
