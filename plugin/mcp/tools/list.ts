import { fitting, jsonBytes } from '../calls/limits.js'
import { parkedAgents } from '../calls/recipients.js'
import { defineTool, json } from '../calls/tool.js'

const MAX_PARKED = 20

export const list = defineTool({
  name: 'list',
  description:
    'Lists the agents and services that you can write to, and under `self` your own address, label and ' +
    'session. Use it to find the `to` for send. A `parked` agent is not running, and gets its messages later.',
  properties: {},
  annotations: { readOnlyHint: true, openWorldHint: false },
  anonymous: true,
  async run(_args, { link, sessionId }, { limits }) {
    const client = await link.client()
    const [live, parked] = await Promise.all([client.list({ details: true }), parkedAgents(client)])
    const { address, label = null } = client.identity
    // One that connected between the two answers is in both.
    const liveAddresses = new Set(live.recipients.map((recipient) => recipient.address))
    const stillParked = parked.filter((agent) => !liveAddresses.has(agent.address))
    const all = [...live.recipients, ...stillParked.slice(0, MAX_PARKED)]
    const nodes = fitting(live.nodes, limits.maxBytes / 2)
    const recipients = fitting(all, limits.maxBytes - jsonBytes(nodes))
    const unlisted = live.truncated ? (live.total ?? 0) - live.recipients.length : 0
    const missing = all.length - recipients.length + unlisted
    const note =
      missing > 0 || nodes.length < live.nodes.length
        ? `${missing} recipients and ${live.nodes.length - nodes.length} nodes did not fit. ` +
          'If send does not know a name, its error gives the nearest.'
        : undefined
    return json({ status: 'ok', recipients, nodes, self: { address, label, session: sessionId }, note })
  },
})
