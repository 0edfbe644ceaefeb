// The client's speed by token over loopback TCP, beside its speed on the daemon's sockets.
import { connect } from '../../../dist/client/index.js'
import { freshFile, interleave, MIB, seconds, settle, withSandboxes } from '../measure.js'

const MEBIBYTES = 100

const tokenRow = {
  name: 'token',
  rounds: 5,
  run: ({ rounds }) =>
    withSandboxes(async (newBox) => {
      const box = newBox()
      const limits = ['--max-attachment-bytes=2GiB', '--max-staged-bytes=20GiB']
      const daemon = await box.serve([...limits, '--listen=127.0.0.1:0'])
      const local = await connect({ as: 'bench', sockets: box.sockets, stateDir: box.stateDir })
      const { token } = await local.createToken()
      const remote = await connect({ url: `http://${daemon.printed.XMSG_LISTEN}`, token })
      const contenders = [
        { name: 'ours', client: remote },
        { name: 'the socket', client: local },
      ]
      const rate = async (work) => {
        await settle([daemon])
        return MEBIBYTES / (await seconds(work))
      }
      const { up, down } = await interleave(contenders, { rounds, warmUps: 1 }, async ({ client }) => {
        const [data] = freshFile(MEBIBYTES * MIB).pieces
        let ref
        return {
          up: await rate(async () => (ref = await client.attach({ name: 'file', data }))),
          // The client checks the hash, and fails if that is wrong.
          down: await rate(async () =>
            (await client.download({ sha256: ref.sha256 })).body.forEach(() => {}),
          ),
        }
      })
      await Promise.all([local.close(), remote.close()])
      const times = { 'the socket': 0.8 }
      return [
        { table: 'tokens', work: `Upload of ${MEBIBYTES} MiB by token over TCP, MiB/s`, samples: up, times },
        {
          table: 'tokens',
          work: `Download of ${MEBIBYTES} MiB by token over TCP, MiB/s`,
          samples: down,
          times,
        },
      ]
    }),
}

export const rows = [tokenRow]
