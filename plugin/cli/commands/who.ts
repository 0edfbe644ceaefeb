import type { Command } from 'commander'
import type { Recipient } from '../../wire/types.js'
import { callerOptions, type CallerOptions, formatTime, report, table, warn, withClient } from '../caller.js'

/** A parked address can be written to for as long as the daemon keeps it, so no age is left out. */
const ANY_AGE_SECONDS = 10 * 365 * 86_400

export function define(program: Command): void {
  const command = program.command('who').description('list the addresses that a message can be sent to')
  callerOptions(command).action((options: CallerOptions) =>
    withClient(options, async (client) => {
      const [live, inactive] = await Promise.all([
        client.list({ status: 'live', details: true }),
        client.list({ status: 'inactive', within: ANY_AGE_SECONDS, details: true }),
      ])
      const parked = inactive.recipients.filter(({ status }) => status === 'parked')
      // A session that came or went between the two answers is in both.
      const recipients = [
        ...new Map([...live.recipients, ...parked].map((each) => [each.address, each])).values(),
      ]

      const [ownId] = client.identity.address.split('@')
      const nicknames = new Map(live.nodes.map(({ node, nickname }) => [node, nickname]))
      const row = ({
        label,
        status,
        harness,
        kind,
        address,
        last_seen,
        queued,
        node,
      }: Recipient): string[] => {
        const nickname = nicknames.get(node)
        return [
          nickname ? `${label ?? '-'}@${nickname}` : (label ?? '-'),
          status,
          // Our own commands and tools register as `pi`, so that word tells nothing.
          harness && harness !== 'pi' ? harness : kind === 'service' ? kind : 'agent',
          address,
          status === 'live' ? 'now' : formatTime(last_seen),
          `${queued ?? '-'}`,
          address.split('@')[0] === ownId ? '(you)' : '',
        ]
      }
      const text = table([
        ['LABEL', 'STATUS', 'KIND', 'ADDRESS', 'SEEN', 'QUEUED', ''],
        ...recipients.map(row),
      ])
      const truncated = live.truncated || inactive.truncated || undefined
      await report(options, { status: 'ok', recipients, nodes: live.nodes, truncated }, text)
      if (truncated) warn('the daemon has cut its list short, so there are more addresses than these')
      for (const { node, nickname, status, detail } of live.nodes) {
        if (status !== 'ok') warn(`the node ${nickname ?? node} is not listed (${detail ?? status})`)
      }
    }),
  )
}
