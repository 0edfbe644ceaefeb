import { setImmediate as nextTurn } from 'node:timers/promises'
import pLimit from 'p-limit'
import type { Logger } from '../../contract.js'
import { maxLineBytes } from '../../wire/lines.js'
import { MAX_BUFFERED_BYTES, MAX_TRANSFERS } from '../limits.js'
import { BufferBudget } from './buffer-budget.js'
import { ConnectionGate } from './connection-gate.js'
import { TransferSlots } from './transfer-slots.js'

/** What all connections share, so that together they can't hold more than the limits allow. */
export interface Load {
  gate: ConnectionGate
  buffers: BufferBudget
  transfers: Record<keyof typeof MAX_TRANSFERS, TransferSlots>
  /** Resolves for one caller in each turn of the event loop, so that costly work is done one piece at a time. */
  turn(): Promise<void>
}

export function createLoad(maxBodyBytes: number, refusalLog: Logger): Load {
  const inTurn = pLimit(1)
  return {
    gate: new ConnectionGate(refusalLog),
    buffers: new BufferBudget(Math.max(MAX_BUFFERED_BYTES, 4 * maxLineBytes(maxBodyBytes))),
    transfers: {
      identified: new TransferSlots(MAX_TRANSFERS.identified),
      anonymous: new TransferSlots(MAX_TRANSFERS.anonymous),
      peers: new TransferSlots(MAX_TRANSFERS.peers),
    },
    turn: () => inTurn(() => nextTurn()),
  }
}
