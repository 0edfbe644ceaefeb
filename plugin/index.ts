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
} from './contract.js'
export { XmsgError } from './wire/errors.js'
export type { ErrorCode, Ref } from './wire/types.js'
