// The bundled daemon, except that it dies between storing an item with files and answering for it.
import { serveAltered } from './altered-daemon.js'

await serveAltered(({ field, ...rest }) => ({
  ...rest,
  field: {
    ...field,
    commit(refs, item) {
      field.commit(refs, item)
      // The transaction ends in this turn, and the answer waits for a sync.
      queueMicrotask(() => process.kill(process.pid, 'SIGKILL'))
    },
  },
}))
