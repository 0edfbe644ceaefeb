export { attachments } from './attachments/index.js'
export type { AttachmentsOptions } from './attachments/options.js'
export type {
  Action,
  Admission,
  Crossing,
  Description,
  Host,
  Item,
  ItemField,
  Limits,
  Logger,
  Method,
  Migrations,
  PeerAnswer,
  PeerCall,
  PeerNode,
  PeerRoute,
  PeerRouteRequest,
  Peers,
  Plugin,
  Principal,
  Registration,
  Route,
  RouteRequest,
  RouteResponse,
} from './contract.js'
export { XmsgError } from './wire/errors.js'
export type { ErrorCode, Ref } from './wire/types.js'
