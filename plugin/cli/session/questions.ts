// A `session` command for each question that can be asked of a file.
import { type Command, InvalidArgumentError } from 'commander'
import type { OpenSession } from '../../session/session.js'
import type { ContentBlock } from '../../session/types.js'
import type { Option, Question } from '../../views/question.js'
import { QUESTIONS } from '../../views/questions/index.js'
import { report } from '../caller.js'
import { count, formatSize } from '../values.js'

type WithSession = (command: Command, work: (session: OpenSession) => Promise<void>) => Promise<void>

function showBlock(block: ContentBlock): string {
  if (block.type === 'text') return block.text
  return `(${block.mimeType}, ${formatSize(Buffer.byteLength(block.data, 'base64'))}; --json prints it as base64)`
}

function parserOf({ type, minimum, value = '' }: Option): (text: string) => unknown {
  if (type === 'integer') return count(minimum)
  if (type === 'string') return (text) => text
  return (text) => {
    const numbers = text.split(/,\s*/)
    if (numbers.length === value.split(',').length && numbers.every((number) => /^\d+$/.test(number)))
      return numbers.map(Number)
    throw new InvalidArgumentError(`Give ${value.toUpperCase()} as whole numbers.`)
  }
}

function defineQuestion(command: Command, question: Question<object>, withSession: WithSession): void {
  const { description, operands = [] } = question.command
  command.description(description).argument('<id>', "the file's id")
  for (const [name, option] of Object.entries(question.options)) {
    if (operands.includes(name))
      command.argument(question.required?.includes(name) ? `<${name}>` : `[${name}]`, option.description)
    else if (option.type === 'boolean') command.option(`--${name}`, option.description)
    else command.option(`--${name} <${option.value ?? name}>`, option.description, parserOf(option))
  }
  command.option('--message', "take <id> as a message's")
  command.action(() =>
    withSession(command, async (session) => {
      const [id, ...values] = command.args as [string, ...string[]]
      const { message, ...flags } = command.opts()
      const options = { ...flags, ...Object.fromEntries(operands.map((name, at) => [name, values[at]])) }
      const result = await session.ask(question, message ? { messageId: id } : id, options)
      const shown = result.content.map(showBlock).join('\n')
      await report(command.optsWithGlobals(), result, shown.replace(/\r?\n$/, ''))
    }),
  )
}

export function defineQuestions(session: Command, withSession: WithSession): void {
  for (const [name, question] of Object.entries(QUESTIONS))
    defineQuestion(session.command(name), question, withSession)
}
