export { attachments } from './attachments/index.js'
export type { AttachmentsOptions } from './attachments/options.js'
export type {
  Action,
  Admission,
  Description,
  Host,
  Item,
  ItemField,
  Limits,
  Logger,
  Migrations,
  Plugin,
  Principal,
  Registration,
  Route,
  RouteRequest,
  RouteResponse,
} from './protocol/contract.js'
export { XmsgError } from './protocol/errors.js'
export type { ErrorCode, Ref } from './protocol/wire.js'
