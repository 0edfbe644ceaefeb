// A conversation in an agent program, as the model sees it.
import assert from 'node:assert/strict'

/** `side` is the model's side of the conversation. */
export function agentOf(program, side) {
  const xmsgTool = (name) => new RegExp(`xmsg[_/]+${name}$`)

  /** A tool's result as it reached the model: `{text, images}`. */
  async function result(name, input = {}) {
    const offered = program.api.tools(await side.request())
    if (program.loadTool && !offered.some((tool) => xmsgTool(name).test(tool)))
      await side.use(...program.loadTool(name))
    return side.use(xmsgTool(name), input)
  }

  /** The JSON with which a result begins, after whatever the program puts before it. */
  function jsonOf({ text }) {
    const line = /^\{.*/m.exec(text)
    assert.ok(line, `the tool answered: ${text}`)
    return JSON.parse(line[0])
  }

  return {
    ...side,
    result,
    call: async (name, input) => jsonOf(await result(name, input)),
    async read(input) {
      const read = await result('read_attachment', input)
      return { ...read, view: jsonOf(read) }
    },
    shell: async (command) => (await side.use(...program.shell(command))).text,
  }
}
