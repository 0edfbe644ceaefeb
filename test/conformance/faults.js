// Ways to get attachments wrong. Each bends what the real plugin registers; `breaks` names the case that must
// notice, and `step` where.
import { realpathSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'

/** Puts `around(run, fields, caller)` in the place of a socket action. */
function bendAction({ actions }, name, around) {
  const { identity, run } = actions[name]
  actions[name] = { identity, run: (fields, caller) => around(run, fields, caller) }
}

/** Puts `around(hook, ...arguments)` in the place of each hook named. */
function bendHooks(plugin, arounds) {
  const { field } = plugin
  plugin.field = { name: field.name }
  for (const name of ['normalise', 'admit', 'commit', 'describe']) {
    const hook = field[name].bind(field)
    plugin.field[name] = (...given) => (arounds[name] ? arounds[name](hook, ...given) : hook(...given))
  }
}

function bendRoutes(plugin, around) {
  plugin.routes = plugin.routes.map((route) => ({
    ...route,
    handle: (request) => around(route.handle, request),
  }))
}

/** Who staged each hash, and as what. */
function watchStaging(plugin) {
  const staged = new Map()
  bendAction(plugin, 'attach', async (run, fields, caller) => {
    const answer = await run(fields, caller)
    staged.set(answer.attachment?.sha256, { caller, ref: answer.attachment })
    return answer
  })
  return staged
}

export const FAULTS = {
  'stranger-reads': {
    breaks: 'baseline access: a stranger may not read',
    step: '3: carol read_attachment',
    bend: (plugin, host) =>
      bendAction(plugin, 'read_attachment', (run, fields) =>
        run(fields, host.item(fields.message_id).recipient),
      ),
  },
  'hash-attaches': {
    breaks: 'baseline access: a hash alone does not attach',
    step: '4: carol send',
    bend(plugin) {
      const staged = watchStaging(plugin)
      const asOwner = (hook, refs, item) => hook(refs, { ...item, sender: staged.get(refs[0].sha256).caller })
      bendHooks(plugin, { admit: asOwner, commit: asOwner })
    },
  },
  'refs-not-in-fingerprint': {
    breaks: 'baseline idempotency: other Refs under the same key conflict',
    step: '4: alice send',
    bend(plugin) {
      const unwrap = (hook, { refs }, item) => hook(refs, item)
      const normalise = (hook, given) => hook(given) && { refs: hook(given), toJSON: () => 'some files' }
      bendHooks(plugin, { normalise, admit: unwrap, commit: unwrap, describe: unwrap })
    },
  },
  'next-off-by-one': {
    breaks: 'baseline read: a page says where the next one begins',
    step: '3: bob read_attachment',
    bend: (plugin) =>
      bendAction(plugin, 'read_attachment', async (run, fields, caller) => {
        const page = await run(fields, caller)
        return page.next ? { ...page, next: page.next + 1 } : page
      }),
  },
  'page-splits-character': {
    breaks: 'baseline read: a page of text ends between characters',
    step: '3: bob read_attachment',
    bend: (plugin) =>
      bendAction(plugin, 'read_attachment', async (run, { length, ...fields }, caller) => {
        const page = await run(fields, caller)
        const data = Buffer.from(page.data).toString('utf8', 0, length)
        return { ...page, data, length, next: page.offset + length }
      }),
  },
  'files-never-expire': {
    breaks: 'baseline expiry: a file expires with its message',
    step: '5: bob read_attachment',
    lend: (host) => Object.create(host, { now: { value: () => 0 } }),
  },
  'hash-ignored': {
    breaks: 'baseline chunks: a wrong hash discards the upload',
    step: '2: alice attach',
    bend: (plugin) =>
      bendAction(plugin, 'attach', (run, fields, caller) => {
        delete fields.sha256
        return run(fields, caller)
      }),
  },
  'uploads-shared': {
    breaks: 'baseline chunks: an upload is private to its principal',
    step: '2: bob attach',
    bend: (plugin) =>
      bendAction(plugin, 'attach', (run, fields) => run(fields, { id: 'all', anonymous: false })),
  },
  'staging-lost-at-restart': {
    breaks: 'baseline restart: files, staging, uploads and keys outlast a clean stop',
    step: '14: alice send',
    bend(plugin) {
      const staged = watchStaging(plugin)
      const admit = (hook, refs, admission) =>
        hook(refs, staged.has(refs[0].sha256) ? admission : { sender: { id: 'nobody', anonymous: false } })
      bendHooks(plugin, { admit })
    },
  },
  'size-unchecked': {
    breaks: 'baseline send: a Ref’s size must be right, but its name and type may change',
    step: '2: alice send',
    bend(plugin) {
      const staged = watchStaging(plugin)
      const mended = (ref) => ({ ...ref, size: staged.get(ref.sha256).ref.size })
      bendHooks(plugin, { normalise: (hook, given) => hook(given?.map(mended)) })
    },
  },
  'name-forges-envelope': {
    breaks: 'baseline delivery: a name cannot forge a line of the envelope',
    step: '3: bob receive',
    bend: (plugin) =>
      bendHooks(plugin, {
        normalise: (hook, given) => hook(given)?.map((ref, index) => ({ ...ref, name: given[index].name })),
      }),
  },
  'symlinks-followed': {
    breaks: 'baseline path: a folder, a symlink, a FIFO or a device is refused at once',
    step: '2: alice attach',
    bend: (plugin) =>
      bendAction(plugin, 'attach', (run, fields, caller) =>
        run({ ...fields, path: realpathSync(fields.path) }, caller),
      ),
  },
  'cap-off-by-one': {
    breaks: 'baseline limits: a file may be as large as the cap, and no larger',
    step: '1: alice attach',
    options: { maxAttachmentBytes: 4097 },
  },
  'files-leave-the-node': {
    breaks: 'baseline peers: a send with files toward another node is refused',
    step: '3: alice send',
    bend(plugin) {
      const asIfLocal = (hook, refs, item) => hook(refs, { ...item, peer: undefined })
      bendHooks(plugin, { admit: asIfLocal, commit: asIfLocal })
    },
  },
  'extra-field': {
    breaks: 'baseline attach: the media type defaults to application/octet-stream',
    step: '1: alice attach',
    bend: (plugin) =>
      bendAction(plugin, 'attach', async (run, fields, caller) => ({
        ...(await run(fields, caller)),
        stored: true,
      })),
  },
  'http-upload-answers-201': {
    breaks: 'baseline attach: a file goes from its sender to its recipient',
    step: '1: alice attach',
    bend: (plugin) =>
      bendRoutes(plugin, async (handle, request) => ({
        ...(await handle(request)),
        ...(request.method === 'POST' && { status: 201 }),
      })),
  },
  'revoked-served-by-hash': {
    breaks: 'extended revoke: a revoked file is not served by index or by hash, listed or forwarded',
    step: '6: bob read_attachment',
    bend(plugin, host) {
      // The recipient is given a staging of each file just before it is revoked.
      const { attach, read_attachment } = plugin.actions
      bendAction(plugin, 'revoke_attachment', async (run, fields, caller) => {
        const { message_id, index } = fields
        const { attachment, data, encoding } = await read_attachment.run({ message_id, index }, caller)
        const bytes = Buffer.from(data, encoding).toString('base64')
        await attach.run({ name: attachment.name, data: bytes }, host.item(message_id).recipient)
        return run(fields, caller)
      })
    },
  },
  'range-ignored': {
    breaks: 'extended download: Range asks for a part',
    step: '4: carol http',
    bend: (plugin) =>
      bendRoutes(plugin, (handle, request) =>
        handle({ ...request, headers: { ...request.headers, range: undefined } }),
      ),
  },
}

/** Daemons that get into trouble with an upload. */
export const BREAKDOWNS = {
  // As on a busy machine: the upload expires before its turn, unless lifetimes are made longer.
  dawdles: {
    bend: (plugin, host) =>
      bendAction(plugin, 'attach', async (run, fields, caller) => {
        if (host.limits.replyTtlSeconds > 100) return run(fields, caller)
        await sleep(1100)
        return run({ upload: 'expired', name: 'a' }, caller)
      }),
  },
  hangs: {
    bend: (plugin) =>
      bendAction(plugin, 'attach', (run, fields, caller) =>
        fields.upload ? new Promise(() => {}) : run(fields, caller),
      ),
  },
  dies: {
    bend: (plugin) =>
      bendAction(plugin, 'attach', (run, fields, caller) => {
        if (!fields.upload) return run(fields, caller)
        console.error('cannot go on')
        process.exit(7)
      }),
  },
}
