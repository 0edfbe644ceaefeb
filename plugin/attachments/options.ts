import { resolve } from 'node:path'
import { settle } from '../argument-checks.js'

const GIB = 2 ** 30

export interface Quotas {
  /** Of one file: 8 MiB, up to 2 GiB. */
  maxAttachmentBytes: number
  /** 8, up to 16. */
  maxAttachmentsPerMessage: number
  /** One principal's bytes that no message carries: 1 GiB, or four files of the largest size if that is more. */
  maxStagedBytes: number
  /** How many files those may be: 50,000. */
  maxStagedFiles: number
  /** The files of one peer's messages, arrived or not: 1 GiB, or four files of the largest size if that is more. */
  maxPeerBytes: number
  /** 20 GiB. */
  maxStoreBytes: number
  /** For one principal: 64. */
  maxOpenUploads: number
}

export interface AttachmentsOptions extends Partial<Quotas> {
  /** False refuses the `path` form of `attach`. */
  attachPath?: boolean
  /** Confines the `path` form to these folders. */
  attachPathRoots?: readonly string[]
}

export type PluginSettings = Required<AttachmentsOptions>

export const CEILINGS = { maxAttachmentBytes: 2 * GIB, maxAttachmentsPerMessage: 16 } as const

export function settingsFrom(options: AttachmentsOptions): PluginSettings {
  const { maxAttachmentBytes = 8 * 2 ** 20, attachPath = true, attachPathRoots = [] } = options
  const defaults: Quotas = {
    maxAttachmentBytes,
    maxAttachmentsPerMessage: 8,
    maxStagedBytes: Math.max(GIB, 4 * maxAttachmentBytes),
    maxStagedFiles: 50_000,
    maxPeerBytes: Math.max(GIB, 4 * maxAttachmentBytes),
    maxStoreBytes: 20 * GIB,
    maxOpenUploads: 64,
  }
  return {
    ...settle(defaults, options, CEILINGS),
    attachPath,
    attachPathRoots: attachPathRoots.map((root) => resolve(root)),
  }
}
