// What the fixtures in fixtures/stored/ hold. make-fixture.js stores it, and the upgrade test looks for it.
export const FILES = {
  note: { name: 'Nîmes 東京.txt', data: Buffer.from('Meet at noon.\n') },
  // Longer than one row of the store, and not UTF-8.
  data: { name: 'data.bin', data: Buffer.alloc(300_000, Buffer.from([0xff, 0, 1, 2, 3, 4, 5])) },
  answer: { name: 'answer.csv', data: Buffer.from('a,b\n1,2\n') },
  staged: { name: 'staged.txt', data: Buffer.from('Staged, and not sent.\n') },
}

/** So that nothing in a fixture expires. */
export const CENTURY_SECONDS = 100 * 365 * 86_400
export const SERVE_FLAGS = ['--reply-ttl', `${CENTURY_SECONDS}`, '--idempotency-ttl', `${CENTURY_SECONDS}`]
