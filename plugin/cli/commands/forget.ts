import type { Command } from 'commander'
import { XmsgError } from '../../wire/errors.js'
import { type CallerOptions, refuseToken, report, stateOptions } from '../caller.js'

export function define(program: Command): void {
  const command = program
    .command('forget')
    .description("end a label's address for good, with its queue and its tokens")
    .argument('<label>', 'a label that was used with --as, or that of an MCP agent')
  stateOptions(command).action(async (label: string, options: CallerOptions) => {
    refuseToken('release an address')
    const [{ keyOfLabel }, { release }] = await Promise.all([
      import('../../client/identity/own-address.js'),
      import('../../client/identity/saved-addresses.js'),
    ])
    const address = await release(await keyOfLabel(label, options.stateDir), options.stateDir)
    if (address === undefined) {
      throw new XmsgError(
        'not_found',
        `no address that this daemon knows is saved for "${label}"; check the label, and --state-dir`,
      )
    }
    await report(options, { status: 'ok', label, address }, `released ${address} (${label})`)
  })
}
