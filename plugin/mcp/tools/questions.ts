// A tool for each question that can be asked of a file.
import type { ContentBlock, SearchLocator } from '../../session/index.js'
import { type Question, schemaOf } from '../../views/question.js'
import { QUESTIONS } from '../../views/questions/index.js'
import { XmsgError } from '../../wire/errors.js'
import type { Agent } from '../agent.js'
import { type Call, defineTool, json, READS_ONLY, type Tool } from '../calls/tool.js'
import { ID, locatorOf, oneFile, type Place, PLACE } from '../calls/naming-files.js'

type Args = Place & { id?: string; raw?: boolean; offset?: number; length?: number }

const RAW = {
  type: 'boolean',
  description: 'Gives the exact bytes at offset, as UTF-8 or base64. Rarely useful.',
}

async function ask(
  question: Question<object>,
  file: SearchLocator,
  args: Args,
  { session }: Agent,
  { limits, signal }: Call,
): Promise<ContentBlock[]> {
  const { content } = await session.ask(question, file, args, { ...limits, signal })
  // Some model APIs refuse a request that holds an empty text block.
  return content.filter((block) => block.type !== 'text' || block.text !== '')
}

/** Only this tool has `raw`, and takes a message without an index as its first file. */
async function read(args: Args, agent: Agent, call: Call): Promise<ContentBlock[]> {
  const file = oneFile(locatorOf(args.id, args))
  if (!args.raw) return ask(QUESTIONS.read, file, args, agent, call)
  const others = Object.keys(args).filter(
    (name) => !['id', 'message_id', 'index', 'offset', 'length', 'raw', 'as_agent'].includes(name),
  )
  if (others.length > 0)
    throw new XmsgError('bad_request', `raw takes only offset and length, not ${others.join(' or ')}`)
  const { rawRange } = await import('../calls/raw-range.js')
  return json(await rawRange(agent, file, args, call.limits.maxBytes))
}

export const QUESTION_TOOLS: Tool[] = Object.values(QUESTIONS).map((question: Question<object>) => {
  const isRead = question === QUESTIONS.read
  const options = Object.entries(question.options).map(([name, option]): [string, object] => [
    name,
    schemaOf(option),
  ])
  return defineTool<Args>({
    ...question.tool,
    properties: { id: ID, ...PLACE, ...Object.fromEntries(options), ...(isRead && { raw: RAW }) },
    required: question.required,
    annotations: READS_ONLY,
    run: isRead ? read : (args, agent, call) => ask(question, locatorOf(args.id, args), args, agent, call),
  })
})
