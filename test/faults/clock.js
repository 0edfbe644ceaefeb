// Loaded into a daemon, so that files expire when a test says so.
const realNow = Date.now
let hours = Number(process.env.HOURS_AHEAD)

Date.now = () => realNow() + hours * 3_600_000
process.on('SIGUSR2', () => (hours += 1))
