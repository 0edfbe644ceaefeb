// The bundled daemon, except that some files seem to be on their way from another node, and it does not wait for
// them. Each look at the progress of slow.txt brings one more byte. stuck.txt never gets past its first.
import { XmsgError } from '../../dist/index.js'
import { serveAltered } from './altered-daemon.js'

const PENDING = { status: 'pending', state: 'pending' }
const received = new Map()

function progressOf(attachment, step = 0) {
  const { name, size, sha256 } = attachment
  const most = name === 'stuck.txt' ? 1 : size
  received.set(sha256, Math.min(most, (received.get(sha256) ?? 0) + step))
  return { attachment, arrived: received.get(sha256) === size, received: received.get(sha256) }
}

await serveAltered(({ actions, field, ...rest }) => {
  const read = actions.read_attachment
  return {
    ...rest,
    actions: {
      ...actions,
      read_attachment: {
        ...read,
        async run(fields, caller) {
          const page = await read.run(fields, caller)
          return progressOf(page.attachment).arrived ? page : PENDING
        },
      },
      attachment_progress: {
        ...read,
        run: async (fields, caller) => progressOf((await read.run(fields, caller)).attachment, 1),
      },
    },
    field: {
      ...field,
      normalise(value, ...others) {
        const isForwarded = (ref) => ref.name === 'forwarded.txt'
        if (value?.some((ref) => isForwarded(ref) && !progressOf(ref).arrived)) {
          throw new XmsgError('unavailable', 'forwarded.txt is still arriving; send again')
        }
        return field.normalise(value, ...others)
      },
    },
  }
})
