// Reading the documents of a received message: a PDF's text beside pdftotext, and later pages beside plain text.
import assert from 'node:assert/strict'
import { connect } from '../../../dist/client/index.js'
import { openSession } from '../../../dist/session/index.js'
import { longPdf, PDF_SENTENCE, workbook } from '../../support/documents.js'
import { allPages, longCsv } from '../../support/session.js'
import { interleave, seconds, settle, withSandboxes } from '../measure.js'

const PAGES = 300
const READS = 50

/** Gives `work` a way to receive a file, and a way to open a session that has converted nothing yet. */
function withReceiver(work) {
  return withSandboxes(async (newBox) => {
    const box = newBox()
    const daemon = await box.serve()
    const client = await connect({ as: 'bench', sockets: box.sockets, stateDir: box.stateDir })
    async function receive(data) {
      const attachments = [await client.attach({ name: 'file', data })]
      return {
        messageId: (await client.send({ to: 'bench', text: 'file', attachments })).message_id,
        index: 0,
      }
    }
    let sessions = 0
    const newSession = () => openSession({ sessionId: `bench-${sessions++}`, stateDir: box.stateDir, client })
    try {
      return await work({ box, daemon, receive, newSession })
    } finally {
      await client.close()
    }
  })
}

const pdfRow = {
  name: 'pdf',
  rounds: 5,
  run: ({ rounds }) =>
    withReceiver(async ({ box, daemon, receive, newSession }) => {
      const file = await receive(longPdf(PAGES))
      async function ours(session) {
        const pages = await allPages(async (offset) => (await session.read(file, { offset })).content)
        return pages.map(({ text }) => text).join('')
      }
      async function pdftotext(session) {
        const { path } = await session.write('~/memory/copy.pdf', { fromAttachment: file, overwrite: true })
        return (await box.launch('pdftotext', [path, '-']).exited).stdout
      }
      const contenders = [ours, pdftotext].map((textOf) => ({ name: textOf.name, textOf }))
      // After the warm-up, the helper process is running and has its parser loaded.
      const { speed } = await interleave(contenders, { rounds, warmUps: 1 }, async ({ textOf }) => {
        const session = await newSession()
        await settle([daemon])
        let text
        const elapsed = await seconds(async () => (text = await textOf(session)))
        assert.ok(text.includes(PDF_SENTENCE) && text.includes(`Clause ${PAGES}.48:`), 'text is missing')
        return { speed: PAGES / elapsed }
      })
      const work = `All the text of a ${PAGES}-page PDF, pages/s`
      return [{ table: 'pdf', work, samples: speed, times: { pdftotext: 0.5 } }]
    }),
}

const laterPageRow = {
  name: 'later page',
  rounds: 5,
  run: ({ rounds }) =>
    withReceiver(async ({ receive, newSession }) => {
      const session = await newSession()
      const rows = Array.from({ length: 5000 }, (_, row) => [row, `Place ${row}`, (row * 7919) % 1000])
      async function contender(name, data) {
        const file = await receive(data)
        const { next } = (await session.read(file)).durable
        return { name, read: () => session.read(file, { offset: next }) }
      }
      const plain = await contender('plain text', Buffer.from(longCsv(5000)))
      const lines = []
      for (const [kind, data] of Object.entries({
        PDF: longPdf(PAGES),
        sheet: await workbook({ Sales: rows }),
      })) {
        const contenders = [await contender('ours', data), plain]
        const { time } = await interleave(contenders, { rounds, warmUps: 1 }, async ({ read }) => {
          const elapsed = await seconds(async () => {
            for (let count = 0; count < READS; count++) assert.equal((await read()).durable.view, 'text')
          })
          return { time: (1000 * elapsed) / READS }
        })
        lines.push({
          table: 'later page',
          work: `The second page of a ${kind}, ms`,
          samples: time,
          atMostTimes: 3,
        })
      }
      return lines
    }),
}

export const rows = [pdfRow, laterPageRow]
