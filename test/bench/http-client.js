// As much of HTTP/1.1 as the benchmark needs. node:http and undici allocate a buffer for each read, and spend more
// on a download than a fast server does; this client reads into one buffer, as curl would.
import { once } from 'node:events'
import { connect } from 'node:net'

/** Shared by all connections: each read is used up before the next. */
const buffer = Buffer.alloc(2 ** 20)

function parseHead(text) {
  const [first, ...lines] = text.split('\r\n')
  const fields = lines.map((line) => line.split(/: *(.*)/, 2))
  const headers = Object.fromEntries(fields.map(([name, value]) => [name.toLowerCase(), value]))
  const status = Number(first.split(' ')[1])
  // tus answers an upload with an empty body in chunked encoding.
  const length = headers['content-length'] ?? (status === 201 ? '0\r\n\r\n'.length : undefined)
  if (length === undefined) throw new Error(`an answer has no Content-Length: ${text}`)
  return { status, headers, length: Number(length) }
}

/** Takes an answer's bytes as they come, and gives `{status, headers, text}` after the last. */
function answerReader(onData) {
  let [headText, text] = ['', '']
  let head, left
  return (bytes) => {
    if (!head) {
      const before = headText.length
      headText += bytes.toString('latin1', 0, 4096)
      const end = headText.indexOf('\r\n\r\n')
      if (end < 0) return undefined
      head = parseHead(headText.slice(0, end))
      left = head.length
      bytes = bytes.subarray(end + 4 - before)
    }
    if (onData && head.status < 300) onData(bytes)
    else text += bytes
    left -= bytes.length
    return left === 0 ? { ...head, text } : undefined
  }
}

/** One connection, for one request at a time. What `onData` is given is valid only during the call. */
export async function openHttp(path) {
  let pending
  const callback = (length) => {
    const answer = pending.read(buffer.subarray(0, length))
    if (answer?.status < 300) pending.resolve(answer)
    else if (answer) pending.reject(new Error(`${path} answered ${answer.status}: ${answer.text}`))
  }
  const socket = connect({ path, onread: { buffer, callback } })
  socket.on('error', (error) => pending?.reject(error))
  socket.on('close', () => pending?.reject(new Error(`${path} closed the connection`)))
  await once(socket, 'connect')

  return {
    get closed() {
      return !socket.writable
    },
    request: (method, target, { headers = {}, pieces = [], onData }) =>
      new Promise((resolve, reject) => {
        pending = { read: answerReader(onData), resolve, reject }
        const fields = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`)
        socket.cork()
        socket.write(`${method} ${target} HTTP/1.1\r\nhost: localhost\r\n${fields.join('')}\r\n`)
        for (const piece of pieces) socket.write(piece)
        socket.uncork()
      }),
    close: () => void socket.destroy(),
  }
}
