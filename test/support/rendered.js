// A notebook, a mail and a page of HTML, as their programs save them.

/** A PNG of one pixel. */
export const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='

export const notebookOf = (...cells) =>
  JSON.stringify({ cells, metadata: {}, nbformat: 4, nbformat_minor: 5 }, null, 1)

export const codeCell = (source, ...outputs) => ({ cell_type: 'code', source: [source], outputs })

/** A mail whose parts are each `[headers, content]`, in base64. */
export function mailOf(parts, type = 'mixed') {
  const encoded = parts.map(
    ([headers, content]) =>
      `--edge\r\n${headers}\r\nContent-Transfer-Encoding: base64\r\n\r\n${Buffer.from(content).toString('base64')}\r\n`,
  )
  return (
    'From: =?utf-8?Q?Zo=C3=AB?= <zoe@example.com>\r\nTo: ops@example.com\r\nSubject: =?utf-8?B?UsOpc3Vtw6k=?=\r\n' +
    `Content-Type: multipart/${type}; boundary="edge"\r\n\r\n${encoded.join('')}--edge--\r\n`
  )
}

export const bodyPart = (text, type = 'plain; charset=utf-8') => [`Content-Type: text/${type}`, text]

export const filePart = (name, content) => [
  `Content-Type: application/octet-stream\r\nContent-Disposition: attachment; filename="${name}"`,
  content,
]
