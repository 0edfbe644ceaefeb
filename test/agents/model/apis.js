// The four vendors' streaming APIs, as far as a scripted model needs them. scripted-model.js describes the members.

const withType = (events) => events.map((data) => [data.type, data])
const base64Of = (dataUrl) => dataUrl.slice(dataUrl.indexOf(',') + 1)
const partsOf = (content) => (typeof content === 'string' ? [{ text: content }] : (content ?? []))
const textOf = (parts) => parts.flatMap(({ text }) => text ?? []).join('\n')

let lastMessage = 0

function anthropicAnswer(block, delta, stopReason) {
  const usage = { input_tokens: 1, output_tokens: 1 }
  const id = `msg_${++lastMessage}`
  return withType([
    {
      type: 'message_start',
      message: { id, type: 'message', role: 'assistant', model: 'scripted', content: [], usage },
    },
    { type: 'content_block_start', index: 0, content_block: block },
    { type: 'content_block_delta', index: 0, delta },
    { type: 'content_block_stop', index: 0 },
    { type: 'message_delta', delta: { stop_reason: stopReason }, usage },
    { type: 'message_stop' },
  ])
}

export const anthropicMessages = {
  completions: /\/messages(\?|$)/,
  tools: ({ tools = [] }) => tools.map(({ name }) => name),
  say: (text) => anthropicAnswer({ type: 'text', text: '' }, { type: 'text_delta', text }, 'end_turn'),
  call({ id, name, input }) {
    const delta = { type: 'input_json_delta', partial_json: JSON.stringify(input) }
    return anthropicAnswer({ type: 'tool_use', id, name, input: {} }, delta, 'tool_use')
  },
  resultOf({ messages }, id) {
    const result = messages.flatMap(({ content }) => partsOf(content)).find((part) => part.tool_use_id === id)
    const parts = partsOf(result.content)
    return { text: textOf(parts), images: parts.flatMap(({ source }) => source?.data ?? []) }
  },
}

function responsesAnswer(item) {
  const id = `resp_${++lastMessage}`
  const usage = { input_tokens: 1, output_tokens: 1, total_tokens: 2 }
  return withType([
    { type: 'response.created', response: { id } },
    { type: 'response.output_item.done', output_index: 0, item },
    { type: 'response.completed', response: { id, usage } },
  ])
}

/** A tool within a namespace is named `NAMESPACE/NAME` here. */
export const openAiResponses = {
  completions: /\/responses$/,
  tools: ({ tools = [] }) =>
    tools.flatMap((tool) => tool.tools?.map(({ name }) => `${tool.name}/${name}`) ?? tool.name ?? tool.type),
  say: (text) =>
    responsesAnswer({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }),
  call({ id, name: path, input }) {
    const [name, namespace] = path.split('/').reverse()
    return responsesAnswer({
      type: 'function_call',
      call_id: id,
      namespace,
      name,
      arguments: JSON.stringify(input),
    })
  },
  resultOf({ input }, id) {
    const parts = partsOf(input.findLast((item) => item.call_id === id).output)
    return { text: textOf(parts), images: parts.flatMap(({ image_url: url }) => (url ? base64Of(url) : [])) }
  },
}

function chatAnswer(delta, reason) {
  const chunk = (choice) => [undefined, { id: 'chat', model: 'scripted', choices: [{ index: 0, ...choice }] }]
  return [
    chunk({ delta: { role: 'assistant', ...delta } }),
    chunk({ delta: {}, finish_reason: reason }),
    [undefined, '[DONE]'],
  ]
}

export const openAiChat = {
  completions: /\/chat\/completions$/,
  tools: ({ tools = [] }) => tools.map((tool) => tool.function.name),
  say: (content) => chatAnswer({ content }, 'stop'),
  call({ id, name, input }) {
    const call = { index: 0, id, type: 'function', function: { name, arguments: JSON.stringify(input) } }
    return chatAnswer({ tool_calls: [call] }, 'tool_calls')
  },
  resultOf({ messages }, id) {
    // A tool's message can't hold an image here, so one comes in a message after it.
    const [result, ...later] = messages.slice(messages.findIndex((message) => message.tool_call_id === id))
    const urls = later.flatMap(({ content }) => partsOf(content)).flatMap((part) => part.image_url?.url ?? [])
    return { text: textOf(partsOf(result.content)), images: urls.map(base64Of) }
  },
}

function geminiAnswer(part) {
  const usageMetadata = { promptTokenCount: 1, candidatesTokenCount: 1, totalTokenCount: 2 }
  return [
    [
      undefined,
      { candidates: [{ content: { role: 'model', parts: [part] }, finishReason: 'STOP' }], usageMetadata },
    ],
  ]
}

export const geminiContent = {
  completions: /:streamGenerateContent/,
  tools: ({ tools = [] }) => tools.flatMap((tool) => tool.functionDeclarations ?? []).map(({ name }) => name),
  say: (text) => geminiAnswer({ text }),
  call: ({ id, name, input }) => geminiAnswer({ functionCall: { id, name, args: input } }),
  resultOf({ contents }) {
    const { parts } = contents.findLast(({ parts }) => parts.some((part) => part.functionResponse))
    const { response, parts: nested = [] } = parts.find((part) => part.functionResponse).functionResponse
    const images = [...parts, ...nested].flatMap(({ inlineData }) => inlineData?.data ?? [])
    return { text: response.output ?? response.error, images }
  },
}
