// Reading the documents of a received message: a PDF's text beside pdftotext, and later pages beside plain text.
import assert from 'node:assert/strict'
import { connect } from '../../../dist/client/index.js'
import { openSession } from '../../../dist/session/index.js'
import { longPdf, workbook } from '../../support/documents.js'
import { reportPdf } from '../../support/pdf-pages.js'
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
      const file = await receive(reportPdf(PAGES))
      async function ours(session) {
        const pages = await allPages(async (offset) => (await session.read(file, { offset })).content)
        return pages.map(({ text }) => text).join('')
      }
      async function pdftotext(session) {
        const { path } = await session.write('~/memory/copy.pdf', { fromAttachment: file, overwrite: true })
        return (await box.launch('pdftotext', ['-layout', path, '-']).exited).stdout
      }
      const contenders = [ours, pdftotext].map((textOf) => ({ name: textOf.name, textOf }))
      // After the warm-up, the helper process is running and has its parser loaded.
      const { speed } = await interleave(contenders, { rounds, warmUps: 1 }, async ({ textOf }) => {
        const session = await newSession()
        await settle([daemon])
        let text
        const elapsed = await seconds(async () => (text = await textOf(session)))
        assert.ok(text.includes(`Clause ${PAGES}.30:`), 'text is missing')
        if (textOf === ours)
          assert.equal(text.match(/^\| Lot \d+ \|/gm).length, 10 * PAGES, 'rows are missing')
        return { speed: PAGES / elapsed }
      })
      const work = `All the text of a ${PAGES}-page PDF with tables, pages/s`
      return [{ table: 'pdf', work, samples: speed, times: { pdftotext: 0.4 } }]
    }),
}

const firstPageRow = {
  name: 'pdf first page',
  rounds: 5,
  run: ({ rounds }) =>
    withReceiver(async ({ receive, newSession }) => {
      const file = await receive(longPdf(1000))
      const contenders = [
        { name: 'page 1', request: { page: 1 }, ending: 'Clause 1.48:' },
        { name: 'all pages', request: { tail: 1 }, ending: 'Clause 1000.48:' },
      ]
      const { time } = await interleave(contenders, { rounds, warmUps: 1 }, async ({ request, ending }) => {
        const session = await newSession()
        const elapsed = await seconds(async () =>
          assert.ok((await session.read(file, request)).content[1].text.includes(ending)),
        )
        return { time: 1000 * elapsed }
      })
      return [
        {
          table: 'pdf first page',
          work: 'A first read of a 1,000-page PDF, ms',
          samples: time,
          atMostTimes: 0.1,
        },
      ]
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

export const rows = [pdfRow, firstPageRow, laterPageRow]
