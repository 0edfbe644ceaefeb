import type { SessionDelivery } from '../../wire/types.js'
import { fromNameOf } from '../parties.js'
import type { StoredItem } from '../store/items.js'
import { envelopeOf } from './wire-forms.js'

/** An item as a poll gives it to a session or a service. */
export function deliveryOf(item: StoredItem, node: string): SessionDelivery {
  return {
    action: 'deliver',
    messageId: item.id,
    fromName: fromNameOf(item.sender, node),
    text: item.text,
    envelope: envelopeOf(item, node),
    ...item.extras.fields,
  }
}
