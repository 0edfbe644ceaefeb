import { XmsgError } from '../../wire/errors.js'
import type { CallingProcess } from '../identity/processes.js'
import type { HostParts } from '../parts.js'
import type { JsonObject } from '../requests.js'
import type { FrameConnection } from './connection.js'
import { openHarness } from './harness.js'
import { openOneSession } from './one-session.js'
import type { Newcomer, Protocol, Welcomed } from './protocol.js'
import { openService } from './service.js'

const HELLO_TIMEOUT_MS = 30_000

function open(newcomer: Newcomer, frame: JsonObject): Welcomed | Promise<Welcomed> {
  switch (frame.harness) {
    case 'opencode':
    case 'hermes':
      return openHarness(newcomer, frame)
    case 'pi':
      return openOneSession(newcomer, frame)
    case 'svc':
      return openService(newcomer, frame)
    default:
      throw new XmsgError(
        'bad_request',
        'the first frame must give harness: "opencode", "hermes", "pi" or "svc"',
      )
  }
}

/** register.sock: the first frame picks one of three protocols, and a refusal closes the connection. */
export function registerProtocol(
  parts: HostParts,
  connection: FrameConnection,
  process: CallingProcess,
): Protocol {
  const timer = setTimeout(() => connection.close(), HELLO_TIMEOUT_MS)
  let chosen: Protocol | undefined
  return {
    leavesAtEnd: true,
    get concurrent() {
      return chosen?.concurrent
    },
    async answer(frame) {
      if (chosen) return chosen.answer(frame)
      clearTimeout(timer)
      try {
        const { welcome, protocol } = await open({ parts, process, connection }, frame)
        chosen = protocol
        return welcome
      } catch (error) {
        connection.close()
        throw error
      }
    },
    close() {
      clearTimeout(timer)
      chosen?.close?.()
    },
  }
}
