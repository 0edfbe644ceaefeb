import { XmsgError } from '../../wire/errors.js'
import type { CallingProcess } from '../callers.js'
import type { Daemon } from '../daemon.js'
import type { JsonObject } from '../requests.js'
import type { Connection, Protocol } from './connection.js'
import { openHarness } from './harness.js'
import { openOneSession } from './one-session.js'
import { openService } from './service.js'

const HELLO_TIMEOUT_MS = 30_000

export interface Hello {
  daemon: Daemon
  process: CallingProcess
  signal: AbortSignal
  frame: JsonObject
}

export interface Registered {
  welcome: object
  protocol: Protocol
}

function open(hello: Hello): Registered | Promise<Registered> {
  switch (hello.frame.harness) {
    case 'opencode':
    case 'hermes':
      return openHarness(hello)
    case 'pi':
      return openOneSession(hello)
    case 'svc':
      return openService(hello)
    default:
      throw new XmsgError(
        'bad_request',
        'the first frame must give harness: "opencode", "hermes", "pi" or "svc"',
      )
  }
}

/** register.sock: the first frame picks one of three protocols, and a refusal closes the connection. */
export function registerProtocol(daemon: Daemon, connection: Connection, process: CallingProcess): Protocol {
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
        const { welcome, protocol } = await open({ daemon, process, signal: connection.signal, frame })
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
