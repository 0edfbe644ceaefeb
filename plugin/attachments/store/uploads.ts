import type { Statements } from '../../sql/statements.js'
import type { Ref } from '../../wire/types.js'

export interface UploadName {
  principal: string
  upload: string
}

export interface OpenUpload {
  blob: number
  size: number
}

const NAMED = 'principal = :principal AND upload = :upload'

/** Chunked uploads, open and finalised. */
export class UploadTable {
  constructor(private readonly sql: Statements) {}

  find(name: UploadName, now: number): OpenUpload | undefined {
    return this.sql<OpenUpload>(
      `SELECT blob, size FROM att_uploads JOIN att_blobs ON id = blob WHERE ${NAMED} AND expires_at > :now`,
    ).get({ ...name, now })
  }

  count(principal: string, now: number): number {
    return this.sql<number>('SELECT count(*) FROM att_uploads WHERE principal = ? AND +expires_at > ?')
      .pluck()
      .get(principal, now)!
  }

  save(name: UploadName, blob: number, expiresAt: number): void {
    this.sql(
      `INSERT INTO att_uploads (principal, upload, blob, expires_at) VALUES (:principal, :upload, :blob, :expiresAt)
       ON CONFLICT DO UPDATE SET expires_at = :expiresAt`,
    ).run({ ...name, blob, expiresAt })
  }

  /** Forgets all that went by this name. Bytes that were not sealed become garbage. */
  remove(name: UploadName): void {
    this.sql(`DELETE FROM att_uploads WHERE ${NAMED}`).run(name)
    this.sql(`DELETE FROM att_finalised WHERE ${NAMED}`).run(name)
  }

  finalise(name: UploadName, content: number, ref: Ref): void {
    this.remove(name)
    this.sql(
      `INSERT INTO att_finalised (principal, upload, content, name, media_type)
       VALUES (:principal, :upload, :content, :name, :media_type)`,
    ).run({ ...name, ...ref, content })
  }

  /** What the upload was finalised as, while that is still staged. */
  finalised(name: UploadName, now: number): Ref | undefined {
    return this.sql<Ref>(
      `SELECT f.name, c.size, f.media_type, c.sha256
       FROM att_finalised f JOIN att_staged s USING (content, principal) JOIN att_contents c ON c.id = content
       WHERE ${NAMED} AND s.expires_at > :now`,
    ).get({ ...name, now })
  }

  /** Removes a batch of expired uploads; returns how many. */
  expire(now: number, limit: number): number {
    return this.sql('DELETE FROM att_uploads WHERE expires_at <= ? LIMIT ?').run(now, limit).changes
  }
}
