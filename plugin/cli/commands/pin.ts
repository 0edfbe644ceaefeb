import type { Command } from 'commander'
import { printJson } from '../terminal.js'

export function define(program: Command): void {
  program
    .command('pin')
    .description("print a certificate's pin and node name, for a peers file")
    .argument('<cert>', 'an X.509 certificate, in PEM or DER')
    .option('--json', 'print {pin, node}')
    .action(async (path: string, { json }: { json?: boolean }) => {
      const { nodeNameOf, pinOf, readCertificate } = await import('../../host/peers/pins.js')
      const pin = pinOf(readCertificate(path))
      const node = nodeNameOf(pin)
      if (json) printJson({ pin, node })
      else console.log(`pin   ${pin}\nnode  ${node}`)
    })
}
