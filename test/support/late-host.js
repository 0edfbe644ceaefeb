// A second host for the plugin's tests. It keeps the contract and no more: its writes resolve some time after their
// commit, each runs twice, and it lacks the hook for after a commit.
import { setTimeout as sleep } from 'node:timers/promises'

const LATE_MS = 5
const UNDO = new Error('the first run of a write is rolled back')

export function onLateHost(plugin) {
  const mount = (host) => {
    const undone = host.db.transaction((work) => {
      work()
      throw UNDO
    })
    const twice = (work) => {
      try {
        undone(work)
      } catch (error) {
        if (error !== UNDO) throw error
      }
      return work()
    }
    const late = (write) => (work) => write(() => twice(work)).finally(() => sleep(LATE_MS))
    return plugin.mount({
      ...host,
      write: late(host.write),
      writeBulk: late(host.writeBulk),
      afterCommit: undefined,
    })
  }
  return { ...plugin, mount }
}

let isLate = false

/** Makes the test files that are imported afterwards run on the late host. */
export function useLateHost() {
  isLate = true
}

export function underTest(plugin) {
  return isLate ? onLateHost(plugin) : plugin
}
