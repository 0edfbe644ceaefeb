// The network between two nodes: a TCP relay on loopback that cuts, stalls and counts.
import { once } from 'node:events'
import { connect, createServer } from 'node:net'

/** Listens on a free loopback port until the test ends, and gives that port. */
export async function listen(t, server) {
  const sockets = new Set()
  server.on('connection', (socket) => {
    sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)))
  })
  t.teardown(() => (sockets.forEach((socket) => socket.destroy()), server.close()))
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return server.address().port
}

/** Stands in front of one node. Its own port is known before the node starts, and outlasts the node's restarts. */
export class Link {
  /** The port behind it. */
  target = 1
  /** How many bytes the node has sent through it. */
  carried = 0
  /** While set, a connection is cut as soon as the node answers on it. */
  muted = false
  /** While set, nothing reaches the node. */
  silent = false
  #clients = new Set()
  #stalled = new Map()
  #frozen = new WeakSet()
  #stall

  static async open(t) {
    const link = new Link()
    link.port = await listen(
      t,
      createServer({ noDelay: true }, (client) => link.#relay(client)),
    )
    return link
  }

  /** Carries `bytes` more, then holds up the connection that carried the last of them. Others go on. */
  stallAfter(bytes) {
    return new Promise((reached) => (this.#stall = { at: this.carried + bytes, reached }))
  }

  resume() {
    const stalled = [...this.#stalled.values()]
    this.#stalled.clear()
    for (const server of stalled) server.resume()
  }

  /** Lets every connection die without a word to either side. New ones are carried as before. */
  freeze() {
    for (const client of this.#clients) this.#frozen.add(client)
  }

  /** Drops every connection. New ones are carried as before. */
  cut() {
    for (const client of this.#clients) client.destroy()
  }

  #relay(client) {
    if (this.silent) return
    const server = connect({ port: this.target, host: '127.0.0.1', noDelay: true })
    this.#clients.add(client)
    const unlessFrozen = (pass) => (bytes) => this.#frozen.has(client) || pass(bytes)
    client
      .on(
        'data',
        unlessFrozen((bytes) => this.silent || server.write(bytes)),
      )
      .on('drain', () => this.#stalled.has(client) || server.resume())
      .on('close', () => {
        this.#clients.delete(client)
        this.#stalled.delete(client)
        if (this.#frozen.has(client)) server.unref()
        else server.destroy()
      })
    server
      .on(
        'error',
        unlessFrozen(() => client.destroy()),
      )
      .on(
        'end',
        unlessFrozen(() => client.end()),
      )
      .on('data', (bytes) => {
        if (this.#frozen.has(client)) return
        if (this.muted) return client.destroy()
        this.carried += bytes.length
        if (!client.write(bytes)) server.pause()
        if (!(this.carried >= this.#stall?.at)) return
        this.#stalled.set(client, server.pause())
        this.#stall.reached()
        this.#stall = undefined
      })
  }
}
