// The bundled host and plugin with one fault: `node faulty-daemon.js serve [FAULT]`.
import { startHost } from '../../dist/host/index.js'
import { attachments } from '../../dist/index.js'
import { BREAKDOWNS, FAULTS } from './faults.js'

const { env, argv } = process
const { bend, lend = (host) => host, options } = { ...FAULTS, ...BREAKDOWNS }[argv[3]] ?? {}
const numeric = (option, variable) => (env[variable] ? { [option]: Number(env[variable]) } : {})
const address = (text) => ({ host: text.split(':')[0], port: Number(text.split(':')[1]) })

const real = attachments({ ...numeric('maxAttachmentBytes', 'XMSG_MAX_ATTACHMENT_BYTES'), ...options })
const plugin = {
  ...real,
  mount(host) {
    const registration = real.mount(lend(host))
    bend?.(registration, host)
    return registration
  },
}

await startHost({
  plugins: [plugin],
  dbPath: env.XMSG_DB_PATH,
  listen: address(env.XMSG_LISTEN),
  services: Object.fromEntries(env.XMSG_SVC_EXE?.split(',').map((pair) => pair.split('=')) ?? []),
  federation: env.XMSG_PEERS_FILE && {
    peersFile: env.XMSG_PEERS_FILE,
    certFile: env.XMSG_FED_CERT,
    keyFile: env.XMSG_FED_KEY,
    listen: address(env.XMSG_FED_LISTEN),
  },
  ...numeric('maxBodyBytes', 'XMSG_MAX_BODY'),
  ...numeric('replyTtlSeconds', 'XMSG_REPLY_TTL'),
})
