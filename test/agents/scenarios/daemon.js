// Programs that see different variables still meet at one daemon.
import { newUser } from '../support/user.js'

/** It passes on no XDG variable. `required` only makes Codex wait for the server. */
const CODEX_ONE_LINER = (flags) => ({
  command:
    `codex mcp add xmsg -- xmsg-attachments mcp ${flags}; ` +
    `printf '%s\\n' 'required = true' 'default_tools_approval_mode = "approve"' >> ~/.codex/config.toml`,
})

export async function codexFindsDaemon(t) {
  const user = newUser(t)
  await user.box.serve()
  await user.json('alice', ['who'])
  const agent = (await user.setUp('codex', CODEX_ONE_LINER(''))).open()
  await agent.call('send', { to: 'alice', text: 'found you' })
  await agent.quit()
  t.strictSame(
    (await user.json('alice', ['inbox'])).map(({ text }) => text),
    ['found you'],
  )
}

export async function claudeToCodex(t) {
  const user = newUser(t)
  // Codex goes first, so the daemon is not where Claude Code's variables say.
  const codex = (await user.setUp('codex', CODEX_ONE_LINER('--start-daemon'))).open()
  const { self } = await codex.call('list')
  const claude = (await user.setUp('claude')).open()

  user.write('project/fix.patch', '-old\n+new\n')
  const { message_id } = await claude.call('send', {
    to: self.label,
    text: 'review',
    attachments: [{ path: 'fix.patch' }],
  })
  const { messages } = await codex.call('inbox', { wait: 30 })
  t.strictSame(
    messages.map((message) => [message.message_id, message.text]),
    [[message_id, 'review']],
  )
  t.match((await codex.read({ message_id, index: 0 })).text, /^-old\n\+new$/m)
  await codex.call('reply', {
    message_id,
    text: 'fine',
    attachments: [{ name: 'review.md', text: 'Ship it' }],
  })

  const { replies } = await claude.call('replies', { message_id, wait: 30 })
  t.strictSame(
    replies.map(({ text }) => text),
    ['fine'],
  )
  t.match((await claude.read({ message_id: replies[0].pushedMessageId, index: 0 })).text, /^Ship it$/m)
  await Promise.all([claude.quit(), codex.quit()])
  await user.leave()
}
