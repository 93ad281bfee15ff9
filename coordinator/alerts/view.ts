import { z } from 'zod';
import { isoOrNull, timeField } from '../api/route.js';
import { concernView } from '../api/routes/attention.js';
import type { Names } from '../attention/names.js';
import { ALERT_KINDS, RESOLUTIONS, type Alert } from './alert.js';

/** An alert, as the API and webhooks give it. */
export const alertView = z.object({
  id: z.string(),
  ...concernView.shape,
  kind: z.enum(ALERT_KINDS),
  opened_at: timeField,
  acknowledged_until: timeField.nullable(),
  resolved_at: timeField.nullable(),
  resolution: z.enum(RESOLUTIONS).nullable().describe('`replaced`: a newer alert has the same key'),
});

export type AlertView = z.infer<typeof alertView>;

export function viewOfAlert(alert: Alert & Names): AlertView {
  const { key, kind, severity, tenant_name, device_id, device_name, message } = alert;
  return {
    id: alert._id,
    ...{ key, kind, severity, tenant: alert.tenant_id, tenant_name, device_id, device_name, message },
    since: isoOrNull(alert.since),
    opened_at: alert.opened_at.toISOString(),
    acknowledged_until: isoOrNull(alert.acknowledged_until),
    resolved_at: isoOrNull(alert.resolved_at),
    resolution: alert.resolution ?? null,
  };
}
