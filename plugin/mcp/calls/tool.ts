import type { Tool as ToolListing } from '@modelcontextprotocol/server'
import type { ContentBlock } from '../../session/index.js'
import { XmsgError } from '../../wire/errors.js'
import type { Agent } from '../agent.js'
import type { Limits } from './limits.js'
import type { AfterResult } from '../retries.js'
import { mendFields } from './slips.js'

export interface Call {
  /** Aborts when the client cancels the call, or goes away. */
  signal: AbortSignal
  limits: Limits
  afterResult: AfterResult
}

export interface Tool {
  listing: ToolListing
  call(args: Record<string, unknown>, agent: Agent, call: Call): Promise<ContentBlock[]>
}

interface Definition<Args> {
  name: string
  description: string
  /** JSON Schemas. Some model APIs refuse `oneOf`, so a tool checks a choice between arguments itself. */
  properties: Record<string, object>
  required?: string[]
  /** Arguments without which the call destroys more. A slip in one is refused, and never taken as leaving it out. */
  neverDropped?: string[]
  /** Mends a slip that is this tool's own, before the others. */
  mend?: (given: Record<string, unknown>) => Record<string, unknown>
  annotations: ToolListing['annotations']
  /** True where the wire needs no identity, and so ignores `as_agent`. */
  anonymous?: boolean
  run: (args: Args, agent: Agent, call: Call) => Promise<ContentBlock[]>
}

/** The fault lies with one of a call's attachments, and not with its recipients. */
export class EntryError extends XmsgError {}

const AS_AGENT = { type: 'string' }

export const READS_ONLY = { readOnlyHint: true, openWorldHint: false }

export function json(value: object): ContentBlock[] {
  return [{ type: 'text', text: JSON.stringify(value) }]
}

/** Subagents exist only inside a plugin harness, which has no use for this server. */
async function checkAsAgent(asAgent: string, { link }: Agent): Promise<void> {
  const { address } = (await link.client()).identity
  if (asAgent === address || address.startsWith(`${asAgent}@`)) return
  throw new XmsgError('denied', 'as_agent names no subagent that the daemon knows; leave it out')
}

export function defineTool<Args>(definition: Definition<Args>): Tool {
  const { name, description, properties, required, annotations, anonymous, run } = definition
  const inputSchema = {
    type: 'object' as const,
    properties: { ...properties, as_agent: AS_AGENT },
    required,
    additionalProperties: false,
  }
  return {
    listing: { name, description, inputSchema, annotations },
    async call(given, agent, call) {
      // The validator loads at the first call, so that the tool list need not wait for it.
      const { checkArguments } = await import('./arguments.js')
      const args = mendFields(
        definition.mend?.(given) ?? given,
        inputSchema,
        definition.neverDropped,
      ) as Args & { as_agent?: string }
      checkArguments(inputSchema, args)
      if (args.as_agent && !anonymous) await checkAsAgent(args.as_agent, agent)
      return run(args, agent, call)
    },
  }
}
