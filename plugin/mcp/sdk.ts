// Loading the SDK is most of the server's start, and Node loads its CommonJS build faster than its ES modules.
import { createRequire } from 'node:module'
import type * as Server from '@modelcontextprotocol/server'
import type * as Stdio from '@modelcontextprotocol/server/stdio'

const require = createRequire(import.meta.url)
const server = require('@modelcontextprotocol/server') as typeof Server
const stdio = require('@modelcontextprotocol/server/stdio') as typeof Stdio

export const { CLIENT_INFO_META_KEY, McpServer } = server
export const { serveStdio, StdioServerTransport } = stdio
