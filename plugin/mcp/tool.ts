import type { Tool as ToolListing } from '@modelcontextprotocol/server'
import { Ajv2020, type ValidateFunction } from 'ajv/dist/2020.js'
import { XmsgError } from '../wire/errors.js'
import { faults } from '../wire/validate.js'
import type { ContentBlock } from '../session/index.js'
import type { Agent } from './agent.js'

export interface Call {
  /** Aborts when the client cancels the call, or goes away. */
  signal: AbortSignal
  /** Runs `work` once the result has been written (true) or it is certain that it won't be (false). */
  afterResult: (work: (written: boolean) => Promise<void> | void) => void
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
  annotations: ToolListing['annotations']
  /** True where the wire needs no identity, and so ignores `as_agent`. */
  anonymous?: boolean
  run: (args: Args, agent: Agent, call: Call) => Promise<ContentBlock[]>
}

const AS_AGENT = {
  type: 'string',
  description: 'Leave this out: it is for harnesses that act for subagents.',
}

const ajv = new Ajv2020({ allErrors: true, verbose: true, meta: false, validateSchema: false })

export function json(value: object): ContentBlock[] {
  return [{ type: 'text', text: JSON.stringify(value) }]
}

/** The arguments, a list, its entries. No tool takes more, and deeper input must not exhaust the stack. */
const ARGUMENT_DEPTH = 3

/** Some models fill every field that they don't use with null, in the entries of a list too. */
function withoutNulls(value: unknown, depth = ARGUMENT_DEPTH): unknown {
  if (depth === 0 || typeof value !== 'object' || value === null) return value
  if (Array.isArray(value)) return value.map((entry) => withoutNulls(entry, depth - 1))
  const fields = Object.entries(value).filter(([, field]) => field !== null)
  return Object.fromEntries(fields.map(([name, field]) => [name, withoutNulls(field, depth - 1)]))
}

/** Subagents exist only inside a plugin harness, which has no use for this server. */
async function checkAsAgent(asAgent: string, { link }: Agent): Promise<void> {
  const { address } = (await link.client()).identity
  if (asAgent === address || address.startsWith(`${asAgent}@`)) return
  throw new XmsgError('denied', 'as_agent names no subagent that the daemon knows; leave it out')
}

export function defineTool<Args>(definition: Definition<Args>): Tool {
  const { name, description, properties, required = [], annotations, anonymous, run } = definition
  const inputSchema = {
    type: 'object' as const,
    properties: { ...properties, as_agent: AS_AGENT },
    required,
    additionalProperties: false,
  }
  let validate: ValidateFunction | undefined
  return {
    listing: { name, description, inputSchema, annotations },
    async call(given, agent, call) {
      const args = withoutNulls(given) as Args & { as_agent?: string }
      const fault = faults((validate ??= ajv.compile(inputSchema)), args)
      if (fault) throw new XmsgError('bad_request', fault)
      if (args.as_agent && !anonymous) await checkAsAgent(args.as_agent, agent)
      return run(args, agent, call)
    },
  }
}
