// prober.js SOCKET|ORIGIN: asks for /healthz until stdin ends, then prints [epoch ms, latency ms] for each request.
import { text } from 'node:stream/consumers'
import { Pool } from 'undici'

const EVERY_MS = 5

const [target] = process.argv.slice(2)
const pool = target.startsWith('/') ? new Pool('http://localhost', { socketPath: target }) : new Pool(target)

async function probe() {
  const [sentAt, start] = [Date.now(), performance.now()]
  const { statusCode, body } = await pool.request({ method: 'GET', path: '/healthz' })
  await body.dump()
  if (statusCode !== 200) throw new Error(`/healthz answered ${statusCode}`)
  return [sentAt, performance.now() - start]
}

for (let warmUp = 0; warmUp < 200; warmUp++) await probe()
console.log('probing')

// No request waits for the one before, or a long stall would count as a single slow answer.
const probes = []
const timer = setInterval(() => probes.push(probe()), EVERY_MS)
await text(process.stdin)
clearInterval(timer)
console.log(JSON.stringify(await Promise.all(probes)))
await pool.close()
