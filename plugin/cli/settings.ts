import { readSettings, settingsPath } from '../platform/settings-file.js'

/**
 * Sets each variable of the settings file that is not set already. Returns a function that gives a note for an
 * error message: where the variables that it speaks of came from, since their user never typed them.
 */
export function applySettings(): (message: string) => string {
  const applied = Object.entries(readSettings()).filter(([name]) => process.env[name] === undefined)
  Object.assign(process.env, Object.fromEntries(applied))
  return (message) => {
    const blamed = applied.filter(([name, value]) => {
      const flag = `--${name.slice('XMSG_'.length).toLowerCase().replaceAll('_', '-')}`
      const isPlace = /[/:]/.test(value)
      return new RegExp(`(${name}|${flag})(?![\\w-])`).test(message) || (isPlace && message.includes(value))
    })
    return blamed.length === 0
      ? ''
      : ` (${blamed.map(([name]) => name).join(', ')}: set in ${settingsPath()})`
  }
}
